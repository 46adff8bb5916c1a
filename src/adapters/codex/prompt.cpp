#include "adapters/codex/prompt.hpp"

#include "adapters/codex/outcome.hpp"
#include "adapters/common/content.hpp"
#include "base/text.hpp"

namespace tl::adapters::codex {
namespace {

bool is_injected_message(std::string_view text) {
  return text.starts_with("# AGENTS.md instructions for ") ||
         is_one_of(get_leading_tag(text),
                   {"environment_context", "user_instructions", "turn_aborted", "subagent_notification",
                    "user_shell_command", "codex_internal_context", "goal_context", "hook_prompt",
                    "heartbeat", "skill"});
}

// The editor extension, the desktop app and the TUI insert context before a "My request" heading. Codex
// displays the text after the last such heading.
std::string_view take_request_context(std::string_view& text) {
  if (!starts_with_any(trim(text), {"#", "<"})) return {};
  for (const std::string_view heading : {"## My request for Codex:", "## My request:"}) {
    const std::size_t start = text.rfind(heading);
    if (start == std::string_view::npos || (start > 0 && text[start - 1] != '\n')) continue;
    const std::string_view context = trim(text.substr(0, start));
    text = trim(text.substr(start + heading.size()));
    return context;
  }
  return {};
}

void add_part(std::string_view text, Prompt& prompt) {
  const auto add_context = [&](std::string_view context) {
    if (!context.empty()) prompt.contexts.push_back(context);
    return !context.empty();
  };
  while (add_context(take_leading_context(text))) {
  }
  add_context(take_request_context(text));
  while (add_context(take_trailing_context(text))) {
  }
  if (is_injected_message(text)) {
    add_context(text);
  } else {
    append_line(prompt.text, text);
  }
}

}  // namespace

Prompt parse_prompt(json::Value message) {
  Prompt prompt;
  add_part(message["message"].get_text(), prompt);
  for (const json::Value part : message["content"].get_items()) add_part(get_block_text(part), prompt);
  for (const std::string_view images_key : {"images", "file_ids", "local_images"}) {
    for (std::size_t count = message[images_key].size(); count > 0; --count)
      append_line(prompt.text, kImagePlaceholder);
  }
  return prompt;
}

std::optional<ShellCommand> parse_shell_command(std::string_view text) {
  if (!starts_with_element(text, "user_shell_command")) return std::nullopt;
  constexpr std::string_view kResultTag = "<result>\n";
  constexpr std::string_view kOutputLabel = "Output:\n";
  ShellCommand command{std::string(trim(get_element_text(text, "command")))};
  const std::size_t start = text.find(kResultTag, text.find("</command>"));
  if (start == std::string_view::npos) return command;
  std::string_view result = text.substr(start + kResultTag.size());
  result = result.substr(0, result.rfind("</result>"));
  command.has_failed = is_failure_output({}, result);
  if (const std::size_t output_offset = result.find(kOutputLabel); output_offset != std::string_view::npos)
    result.remove_prefix(output_offset + kOutputLabel.size());
  append_line(command.text, result.substr(0, result.find_last_not_of('\n') + 1));
  return command;
}

}  // namespace tl::adapters::codex
