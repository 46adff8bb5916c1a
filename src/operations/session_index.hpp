#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "model/stored_row.hpp"
#include "query/session.hpp"
#include "storage/layout.hpp"
#include "storage/partition.hpp"

namespace tl::operations {

using query::SessionRef;

/// One line of a partition.
struct PartitionLine {
  std::string_view text;
  std::optional<model::StoredRow> row;  ///< Empty if the line is malformed or blank.
  std::size_t partition_index = 0;
  std::uint64_t offset = 0;
  unsigned worker_index = 0;
};

/// Calls `visit` for each complete line within the first `size` bytes of each partition. Partitions are read
/// in parallel; the lines of one partition are visited in order on one thread. Skips deleted partitions.
void for_each_stored_line(std::span<const storage::Partition> partitions,
                          const std::function<void(const PartitionLine&)>& visit);

/// Returns true if `partition`, as listed, ends in the middle of a row.
bool has_torn_row(const storage::Partition& partition);
/// Parses the row that starts at `offset`, if the partition still exists. The result is valid until `parser`
/// is reused.
std::optional<model::StoredRow> read_row_at(const std::string& partition_path, std::uint64_t offset,
                                            json::Parser& parser);

/// `record` is a row, a label or a ledger record.
SessionRef get_session_ref(json::Value record);
inline SessionRef get_session_ref(const model::StoredRow& row) { return get_session_ref(row.fields); }

/// Returns the parent session of the `inherited` event `row`.
SessionRef get_inherited_session(const model::StoredRow& row);

struct TimeSpan {
  Millis first = kMaxTime;
  Millis last = -1;

  [[nodiscard]] bool empty() const { return last < first; }
};

struct StoredSessionSummary {
  /// The first non-empty project of the main thread or, if it has none, of a sub-agent.
  std::string project;
  /// Whether the row with `project` is a sub-agent's, and its position in its thread. The minimum wins.
  std::pair<bool, std::uint64_t> project_rank{true, UINT64_MAX};
  std::string project_digest;  ///< Set if the client records only a digest of the project path.

  /// The `project` and `extra.cwd` values of all rows.
  std::set<std::string, std::less<>> directories;
  std::set<std::size_t> partition_indexes;
  bool has_main_thread = false;
  std::string spawning_session_id;  ///< Set for a sub-agent that is stored as a separate session.
  std::set<SessionRef> parent_sessions;
  TimeSpan non_legacy_time_span, legacy_time_span;  ///< Timestamp ranges of the non-legacy and legacy rows.
};

/// Rows without a session are indexed under an empty id.
using SessionIndex = std::map<SessionRef, StoredSessionSummary>;
SessionIndex scan_sessions(std::span<const storage::Partition> partitions);

/// Returns the summary of `session` or, for a sub-agent, of its topmost ancestor in `sessions`. The root
/// session determines the project.
const StoredSessionSummary& find_root_session(const SessionIndex& sessions, const SessionRef& session);

/// Returns the partitions that contain a session for which `is_selected` is true. `sessions` must have been
/// built from `partitions`.
std::vector<storage::Partition> select_partitions(
    std::span<const storage::Partition> partitions, const SessionIndex& sessions,
    const std::function<bool(const SessionRef&, const StoredSessionSummary&)>& is_selected);

/// Adds to `selected_sessions` their sub-agents, transitively, and the hook decision sessions of all of them.
void add_dependent_sessions(const SessionIndex& sessions, std::set<SessionRef>& selected_sessions);

}  // namespace tl::operations
