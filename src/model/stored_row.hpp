#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/hash.hpp"
#include "base/json.hpp"
#include "model/usage.hpp"

namespace tl::model {

/// The time of a row whose `ts` cannot be parsed. It sorts before every valid time.
inline constexpr Millis kNoTime = -1;

/// Returns false for a malformed line.
inline bool is_row(json::Value line) { return line["event_type"].is_string(); }
inline Millis get_row_time(json::Value row) { return row["ts"].get_time().value_or(kNoTime); }

/// A parsed partition line. Valid until the parser is used again.
struct StoredRow {
  json::Value fields;
  json::Value extra;
  std::string_view runtime, session, agent;
  /// The runtime that scopes `extra.usage_key`. For history imported from another client, that client's
  /// runtime.
  std::string_view usage_runtime;
  std::optional<Key> id;  ///< A row of an unmigrated lake may have neither this nor a `seq`.
  std::optional<std::uint64_t> seq;
  /// Whether the row has no id that a source has, so that it cannot be matched by id. See
  /// operations/migrate/legacy_rows.hpp.
  bool is_legacy = false;

  /// Empty if the line is not an event.
  static std::optional<StoredRow> parse(json::Parser& parser, std::string_view line);

  /// Whether the row has a time and belongs to a conversation.
  [[nodiscard]] bool is_conversation() const;
};

/// Hook decisions are not part of a conversation.
inline bool is_conversation(std::string_view runtime, std::string_view session) {
  return runtime != "hooks" && !session.empty();
}

/// Returns the usage counters in `extra`, with `output` set to `output_tokens`.
Usage read_usage(json::Value extra, std::int64_t output_tokens);

}  // namespace tl::model
