#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/json_writer.hpp"
#include "base/time.hpp"
#include "model/stored_row.hpp"

namespace tl::model {

/// The rows of the parent session that an inheritance marker includes (docs/events.md).
struct InheritedRange {
  bool is_by_seq = false;  ///< Whether the two `seq` bounds apply, or else the two prompt bounds.
  std::int64_t from_seq = 0;
  std::int64_t through_seq = INT64_MAX;
  std::int64_t prompt_count = INT64_MAX;
  std::int64_t until_ordinal = INT64_MAX;
};

/// One stored event (docs/events.md). Null and absent strings are represented as empty.
struct EventRow {
  static constexpr std::int64_t kNoSeq = -1;
  static constexpr std::int64_t kNoOrdinal = -1;

  Millis ts = kNoTime;
  int ts_micros = 0;  ///< Microseconds after `ts`. Nonzero only in legacy (0.x) rows.
  std::string runtime;
  std::string machine;
  std::string session_id;
  std::string project;
  std::string event_type;
  std::string text;
  std::string tool_name;
  std::string model;
  std::optional<std::int64_t> tokens_in;
  std::optional<std::int64_t> tokens_out;
  std::string extra;  ///< As compact JSON.

  // From `extra`.
  std::string event_id;
  std::int64_t seq = kNoSeq;
  std::string kind;
  std::string agent_id;
  std::string parent_session_id;
  std::string parent_runtime;  ///< Set only if the parent session belongs to another client.
  std::string call_id;
  std::string git_branch;
  std::int64_t prompt_ordinal = kNoOrdinal;  ///< Read only for `user` events.
  InheritedRange inherited_range;            ///< Read only if `parent_session_id` is set.
  bool is_sidechain = false;
  bool is_error = false;
  bool is_warmup = false;

  /// Set by `load_conversation` if the row is stored under an ancestor session.
  bool is_inherited = false;

  // Storage location: an index into the snapshot's partitions, and a byte offset in that partition.
  std::size_t partition_index = 0;
  std::uint64_t offset = 0;

  static EventRow from_json(json::Value stored_row);
  /// Much cheaper than `from_json`: sets only `ts`, `runtime`, `session_id`, `project`, `seq` and `agent_id`.
  static EventRow outline_from_json(json::Value stored_row);

  [[nodiscard]] bool is_outline() const { return event_type.empty(); }
  [[nodiscard]] bool is_from_sub_agent() const { return is_sidechain || !agent_id.empty(); }
  /// Whether `parent_session_id` names another session of the same runtime.
  [[nodiscard]] bool has_parent() const {
    return !parent_session_id.empty() && parent_session_id != session_id &&
           (parent_runtime.empty() || parent_runtime == runtime);
  }
  [[nodiscard]] bool is_hook() const { return runtime == "hooks"; }
};

/// The sort order of listings: descending by timestamp, then by session and position within the session.
bool is_newer(const EventRow& a, const EventRow& b);

/// Returns nullopt for an empty `text`, so that it is serialized as JSON null.
inline std::optional<std::string_view> to_nullable(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// Formats `time` like DuckDB (`2026-03-01 23:58:00.25`), so that all commands print the same JSON format.
std::optional<std::string> format_sql_time(Millis time, int micros = 0);

/// Writes `row` as a JSON object with the twelve stored fields.
void write_stored_row(json::Writer& writer, const EventRow& row);

}  // namespace tl::model
