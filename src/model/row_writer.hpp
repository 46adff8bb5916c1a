#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/event.hpp"
#include "model/masked_json.hpp"

namespace tl::model {

/// The top-level fields of a stored row, in order. The list is frozen: a new attribute goes in `extra`.
inline constexpr std::array<std::string_view, 12> kRowFields{
    "ts",   "runtime",   "machine", "session_id", "project",    "event_type",
    "text", "tool_name", "model",   "tokens_in",  "tokens_out", "extra"};

/// The masked fields of one event. An empty string is stored as null, except for `text`.
struct MaskedRow {
  Millis time = 0;
  Type type{};
  mask::MaskedText machine, session, project, text, tool, model;
  const Usage* usage = nullptr;
  const MaskedJsonBuilder& extra;
  bool is_subagent = false;  ///< Whether the row has an `agent_id`.
  std::uint64_t seq = 0;
};

/// Appends the partition line of `row` to `out`, without a newline. `iso_time` is `row.time`, formatted.
void append_row(std::string& out, std::string_view runtime, std::string_view iso_time, const MaskedRow& row);

}  // namespace tl::model
