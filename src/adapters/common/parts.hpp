#pragma once

#include <string>
#include <string_view>

#include "adapters/common/entry.hpp"
#include "util/json.hpp"

// Message content in the shape of Google's Gen AI API, which Gemini CLI and Qwen Code store.
namespace tl::adapters {

/// Content is a string, one part, or a list of either.
template <class Visit>
void for_each_part(json::Value content, Visit visit) {
  if (content && !content.is_array()) visit(content);
  for (const json::Value part : content.items()) visit(part);
}

/// A part's text, `[image]` for an image, and otherwise nothing.
std::string_view part_text(json::Value part);

/// The parts' text and what their function responses say, joined by newlines. May point into `buffer`.
std::string_view parts_text(json::Value content, std::string& buffer);

/// Whether the output of `run_shell_command` has a non-zero exit code. The clients call such a run a success.
bool reports_shell_failure(std::string_view output);

/// Emits the text of a user message: the prompt, apart from the files that its `@` references were expanded
/// to, or injected context if the client wrote it.
void emit_user_text(std::string_view text, Entry& entry);

}  // namespace tl::adapters
