#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "adapters/opencode/database_snapshot.hpp"

namespace tl::adapters::opencode {

/// A message that has been read but can still change.
struct PendingMessage {
  std::int64_t row = 0;
  std::uint64_t session_hash = 0;
  std::uint64_t digest = 0;
  Millis update_time = -1;
  Millis deadline = 0;
  bool has_timed_out = false;
  bool is_blocking_session = false;  ///< The session's later messages are deferred, to preserve their order.
};

/// The read position in one message table. Row ids increase, so appends are found without a scan. Deleting
/// the last rows or a VACUUM can reassign row ids, which is detected by comparing the message ids of recent
/// rows.
class TablePosition {
 public:
  std::deque<PendingMessage> pending_messages;  ///< In row order.

  [[nodiscard]] std::int64_t get_next_row() const {
    return recent_rows_.empty() ? INT64_MIN : recent_rows_.back().row + 1;
  }
  void advance(const MessageRow& message);
  /// Rewinds to the last recent row whose message id is unchanged.
  void rewind_to_valid_row(DatabaseSnapshot& snapshot, SchemaVersion schema_version);

  /// Returns a compact form of the position, which `restore` accepts.
  [[nodiscard]] std::string serialize() const;
  void restore(std::string_view serialized);

 private:
  struct RowIdentity {
    std::int64_t row;
    std::int64_t id_hash;
  };
  std::deque<RowIdentity> recent_rows_;
};

}  // namespace tl::adapters::opencode
