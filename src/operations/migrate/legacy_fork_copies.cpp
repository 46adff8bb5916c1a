#include "operations/migrate/legacy_fork_copies.hpp"

#include <mutex>

namespace tl::operations {
namespace {

std::optional<Key> compute_copy_key(const model::StoredRow& row) {
  const std::string_view text = row.fields["text"].get_text();
  if (!row.is_legacy || text.empty() || !row.is_conversation()) return std::nullopt;
  return Key::from_parts({row.runtime, row.fields["ts"].get_text(), text});
}

}  // namespace

void LegacyForkCopies::add_removed_row(const model::StoredRow& row) {
  if (const auto key = compute_copy_key(row)) removed_row_keys_.insert(*key);
}

std::map<SessionRef, std::size_t> LegacyForkCopies::count_copies(
    std::span<const storage::Partition> partitions, const SessionIndex& sessions,
    const std::set<SessionRef>& removed_sessions) const {
  if (removed_row_keys_.empty()) return {};
  const auto has_legacy_rows = [](const SessionRef&, const StoredSessionSummary& summary) {
    return !summary.legacy_time_span.empty();
  };
  std::map<SessionRef, std::size_t> copy_counts;
  std::mutex mutex;
  for_each_stored_line(select_partitions(partitions, sessions, has_legacy_rows),
                       [&](const PartitionLine& line) {
                         const auto key = line.row.and_then(compute_copy_key);
                         if (!key || !removed_row_keys_.contains(*key) ||
                             removed_sessions.contains(get_session_ref(*line.row)))
                           return;
                         const std::scoped_lock lock(mutex);
                         ++copy_counts[get_session_ref(*line.row)];
                       });
  return copy_counts;
}

}  // namespace tl::operations
