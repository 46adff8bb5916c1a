#include "operations/migrate/legacy_duplicate_matcher.hpp"

#include "storage/partition.hpp"

#include <mutex>

namespace tl::operations {
namespace {

Millis get_row_time(const model::StoredRow& row) { return row.fields["ts"].get_time().value_or(0); }

Key compute_deduplication_key(const model::StoredRow& row) {
  return Key::from_parts(
      {row.runtime, row.session, row.fields["event_type"].get_text(), row.fields["tool_name"].get_text()},
      get_row_time(row));
}

// Transcript Lake 0.x split a transcript into different rows than the current adapters, so conversations are
// compared by timestamp. Rows with ids cover every `time` up to `non_legacy_time_span.last`, except the range
// of any legacy rows that precede them.
bool is_covered_by_ids(const StoredSessionSummary& summary, Millis time) {
  const bool has_preceding_legacy_rows = !summary.legacy_time_span.empty() &&
                                         summary.legacy_time_span.first <= summary.non_legacy_time_span.first;
  return time <= summary.non_legacy_time_span.last &&
         (!has_preceding_legacy_rows || time > summary.legacy_time_span.last);
}

}  // namespace

LegacyDuplicateMatcher::LegacyDuplicateMatcher(std::span<const storage::Partition> destination_partitions,
                                               const SessionIndex& destination_sessions,
                                               const SessionIndex& source_sessions)
    : destination_sessions_(destination_sessions), source_sessions_(source_sessions) {
  const auto overlapping_partitions = select_partitions(
      destination_partitions, destination_sessions,
      [&](const SessionRef& session, const StoredSessionSummary& summary) {
        const auto source_entry = source_sessions.find(session);
        return source_entry != source_sessions.end() &&
               !(summary.legacy_time_span.empty() && source_entry->second.legacy_time_span.empty());
      });
  std::mutex mutex;
  for_each_stored_line(overlapping_partitions, [&](const PartitionLine& line) {
    if (!line.row) return;
    const std::scoped_lock lock(mutex);
    UnmatchedRowCounts& counts = unmatched_counts_[compute_deduplication_key(*line.row)];
    ++(line.row->is_legacy ? counts.legacy_row_count : counts.id_row_count);
  });
}

bool LegacyDuplicateMatcher::consume_match(const model::StoredRow& row) {
  const auto try_decrement = [&](std::uint32_t UnmatchedRowCounts::* count) {
    const Key deduplication_key = compute_deduplication_key(row);
    const UnmatchedRowCounts* const counts = unmatched_counts_.find(deduplication_key);
    return counts != nullptr && counts->*count > 0 && (unmatched_counts_[deduplication_key].*count)-- > 0;
  };
  if (!model::is_conversation(row.runtime, row.session))
    return try_decrement(&UnmatchedRowCounts::legacy_row_count) ||
           (row.is_legacy && try_decrement(&UnmatchedRowCounts::id_row_count));

  const auto destination_entry = destination_sessions_.find(get_session_ref(row));
  if (destination_entry == destination_sessions_.end()) return false;
  if (row.is_legacy)
    return try_decrement(&UnmatchedRowCounts::legacy_row_count) ||
           is_covered_by_ids(destination_entry->second, get_row_time(row));
  const auto source_entry = source_sessions_.find(get_session_ref(row));
  return row.agent.empty() && get_row_time(row) <= destination_entry->second.legacy_time_span.last &&
         source_entry != source_sessions_.end() &&
         get_row_time(row) > source_entry->second.legacy_time_span.last;
}

}  // namespace tl::operations
