#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "render/transcript/run.hpp"

// Content shared by the export formats. The caller must escape all returned text.
namespace tl::exports {

struct TokenTotals {
  std::int64_t input_count = 0;
  std::int64_t output_count = 0;
  std::int64_t cached_count = 0;

  void add(const transcript::Step& step);
  [[nodiscard]] bool has_usage() const { return input_count != 0 || output_count != 0; }
};

struct RunSummary {
  std::string_view client_version;  ///< The first version recorded in the run.
  std::vector<std::string> models;
  std::size_t prompt_count = 0;
  std::size_t call_count = 0;
  std::size_t failure_count = 0;
  TokenTotals tokens;  ///< Excludes inherited history, which is counted in the parent session.

  explicit RunSummary(const transcript::AgentRun& run);
};

/// Returns an empty string with capacity for the estimated document size, to avoid reallocation.
std::string reserve_output_buffer(const transcript::AgentRun& run);

std::string make_title(const transcript::AgentRun& run);
/// Returns the (name, value) pairs of the document header.
std::vector<std::pair<std::string_view, std::string>> make_header_fields(const transcript::AgentRun& run);

/// Returns a heading for `step`, such as "User", "Bash" or "Result: failed".
std::string make_heading(const transcript::Step& step);
/// Formats the metadata of `step`, such as its time, model and truncated byte count.
std::string format_annotations(const transcript::Step& step);
/// Returns the text of `step`, with JSON arguments formatted as `name: value` lines.
std::string format_step_text(const transcript::Step& step);
/// Returns whether the text of `step` is natural language rather than data.
bool is_prose(const transcript::Step& step);

}  // namespace tl::exports
