#include "operations/migrate/renumber.hpp"

#include <mutex>

#include "base/parallel.hpp"
#include "operations/lake_editor.hpp"
#include "operations/migrate/row_patch.hpp"
#include "storage/partition.hpp"

namespace tl::operations {
namespace {

struct ThreadRow {
  Key id;
  std::optional<std::uint64_t> seq;  ///< Empty for a row of format 0.
  Millis time = 0;
  Millis latest_time = 0;  ///< Maximum timestamp in the partition up to this row.
  std::size_t partition_index = 0;
  std::uint64_t offset = 0;
};

struct ThreadRowsByOrigin {
  std::vector<ThreadRow> retained, ingested;
};

storage::ThreadKey get_thread_key(const model::StoredRow& row) {
  return storage::compute_thread_key(row.runtime, row.session, row.agent);
}

// Format 0 rows have no `seq`. They sort first, in line order.
void sort_thread_rows(std::vector<ThreadRow>& rows) {
  std::ranges::sort(rows, {}, [](const ThreadRow& row) {
    return std::tuple(row.seq, row.latest_time, row.partition_index, row.offset);
  });
}

class ThreadRenumberer {
 public:
  ThreadRenumberer(const PreMigrationLake& old_lake, const RetainedRows& retained,
                   const storage::Layout& target, storage::Catalog& catalog)
      : old_lake_(old_lake),
        retained_(retained),
        catalog_(catalog),
        partitions_(storage::list_partitions(target)),
        sessions_(scan_sessions(partitions_)) {}

  void run(Disk& disk) {
    for (auto& [thread, rows] : collect_threads()) assign_seqs(thread, rows);
    collect_inherited_ids();
    const auto affected_partitions = select_partitions(
        partitions_, sessions_, [&](const SessionRef& session, const StoredSessionSummary& summary) {
          return retained_.sessions.contains(session) || !summary.parent_sessions.empty();
        });
    std::vector<json::Parser> parsers(get_worker_count());
    parallel_for(affected_partitions.size(), [&](std::size_t index, unsigned worker) {
      const std::string& path = affected_partitions[index].path;
      const std::string temporary_path = path + ".renumbered";
      const auto edit_line = [&](std::string_view line, std::uint64_t offset) -> LakeEditor::Replacement {
        const auto row = model::StoredRow::parse(parsers[worker], line);
        const RowPatch patch = row && row->id ? make_patch(*row, is_retained(path, offset)) : RowPatch{};
        return patch.empty() ? std::nullopt : std::optional(patch.apply_to(row->fields));
      };
      if (edit_file(path, {disk, temporary_path}, edit_line) > 0) disk.rename(temporary_path, path);
    });
  }

 private:
  [[nodiscard]] bool is_retained(const std::string& path, std::uint64_t offset) const {
    const auto entry = retained_.end_offsets.find(path);
    return entry != retained_.end_offsets.end() && offset < entry->second;
  }

  [[nodiscard]] std::map<storage::ThreadKey, ThreadRowsByOrigin> collect_threads() const {
    const auto selected_partitions = select_partitions(
        partitions_, sessions_, [&](const SessionRef& session, const StoredSessionSummary& summary) {
          const bool has_ingested_rows =
              std::ranges::any_of(summary.partition_indexes, [&](std::size_t index) {
                return !is_retained(partitions_[index].path, partitions_[index].version.size - 1);
              });
          return retained_.legacy_sessions.contains(session) ||
                 (has_ingested_rows && retained_.sessions.contains(session));
        });
    std::map<storage::ThreadKey, ThreadRowsByOrigin> threads;
    std::vector<Millis> latest_times(selected_partitions.size());
    std::mutex mutex;
    for_each_stored_line(selected_partitions, [&](const PartitionLine& line) {
      if (!line.row || !line.row->id) return;
      Millis& latest_time = latest_times[line.partition_index];
      const Millis time = line.row->fields["ts"].get_time().value_or(latest_time);
      latest_time = std::max(latest_time, time);
      const std::scoped_lock lock(mutex);
      ThreadRowsByOrigin& rows = threads[get_thread_key(*line.row)];
      (is_retained(selected_partitions[line.partition_index].path, line.offset) ? rows.retained
                                                                                : rows.ingested)
          .push_back({*line.row->id, line.row->seq, time, latest_time, line.partition_index, line.offset});
    });
    return threads;
  }

  void assign_seqs(storage::ThreadKey thread, ThreadRowsByOrigin& rows) {
    sort_thread_rows(rows.retained);
    if (rows.retained.empty() || (rows.ingested.empty() && rows.retained.front().seq)) return;
    sort_thread_rows(rows.ingested);
    const auto get_sort_key = [](const ThreadRow& row) {
      return std::pair(row.time, row.seq.value_or(UINT64_MAX));
    };
    auto retained = rows.retained.begin();
    auto ingested = rows.ingested.begin();
    for (std::uint64_t seq = 0; retained != rows.retained.end() || ingested != rows.ingested.end(); ++seq) {
      const bool is_retained_next =
          ingested == rows.ingested.end() ||
          (retained != rows.retained.end() && get_sort_key(*retained) < get_sort_key(*ingested));
      const ThreadRow& row = is_retained_next ? *retained++ : *ingested++;
      new_seqs_by_id_[row.id] = seq;
      if (row.seq) new_seqs_[thread][*row.seq] = seq;
    }
  }

  // A retained `inherited` event refers to `seq` values of the old lake, so map those values to event ids.
  void collect_inherited_ids() {
    const auto selected_partitions =
        select_partitions(old_lake_.partitions, old_lake_.sessions,
                          [&](const SessionRef& session, const StoredSessionSummary&) {
                            return retained_.inherited_sessions.contains(session);
                          });
    std::mutex mutex;
    for_each_stored_line(selected_partitions, [&](const PartitionLine& line) {
      if (!line.row || !line.row->id || !line.row->seq) return;
      const std::scoped_lock lock(mutex);
      old_ids_[get_thread_key(*line.row)][*line.row->seq] = *line.row->id;
    });
  }

  struct SeqRange {
    storage::ThreadKey thread = 0;
    std::uint64_t first = 0, last = 0;
  };

  // Translates `old_range` to the thread and `seq` values that ingest assigned to the same events.
  [[nodiscard]] SeqRange translate_old_range(SeqRange old_range) const {
    std::optional<SeqRange> range;
    const auto ids = old_ids_.find(old_range.thread);
    if (ids == old_ids_.end()) return old_range;
    for (auto id_entry = ids->second.lower_bound(old_range.first);
         id_entry != ids->second.end() && id_entry->first <= old_range.last; ++id_entry) {
      const storage::EventLocation catalog_entry =
          catalog_.events.get(id_entry->second).value_or(storage::EventLocation{});
      if (catalog_entry.thread == 0 || catalog_entry.seq == storage::EventLocation::kNoSeq) continue;
      if (!range) range = {catalog_entry.thread, catalog_entry.seq, catalog_entry.seq};
      if (catalog_entry.thread == range->thread)
        range = {catalog_entry.thread, std::min(range->first, catalog_entry.seq),
                 std::max(range->last, catalog_entry.seq)};
    }
    return range.value_or(old_range);
  }

  [[nodiscard]] SeqRange renumber_range(SeqRange range) const {
    const auto seqs = new_seqs_.find(range.thread);
    if (seqs == new_seqs_.end()) return range;
    SeqRange new_range{range.thread, UINT64_MAX, 0};
    for (auto seq_entry = seqs->second.lower_bound(range.first);
         seq_entry != seqs->second.end() && seq_entry->first <= range.last; ++seq_entry)
      new_range = {range.thread, std::min(new_range.first, seq_entry->second),
                   std::max(new_range.last, seq_entry->second)};
    return new_range.first <= new_range.last ? new_range : range;
  }

  [[nodiscard]] RowPatch make_patch(const model::StoredRow& row, bool is_retained_row) const {
    RowPatch patch;
    if (const std::uint64_t* const seq = new_seqs_by_id_.find(*row.id); seq != nullptr && *seq != row.seq)
      patch.extra["seq"] = std::to_string(*seq);
    if (!row.extra["from_seq"]) return patch;
    const SessionRef parent = get_inherited_session(row);
    const SeqRange stored_range{storage::compute_thread_key(parent.runtime, parent.id, ""),
                                static_cast<std::uint64_t>(row.extra["from_seq"].get_integer()),
                                static_cast<std::uint64_t>(row.extra["through_seq"].get_integer())};
    const SeqRange range = renumber_range(is_retained_row ? translate_old_range(stored_range) : stored_range);
    if (range.thread != stored_range.thread)
      patch.extra["parent_session_id"] = json::quote_string(
          catalog_.find_thread(range.thread).value_or(storage::ThreadRecord{}).get_session_id());
    if (range.first != stored_range.first) patch.extra["from_seq"] = std::to_string(range.first);
    if (range.last != stored_range.last) patch.extra["through_seq"] = std::to_string(range.last);
    return patch;
  }

  const PreMigrationLake& old_lake_;
  const RetainedRows& retained_;
  storage::Catalog& catalog_;
  const std::vector<storage::Partition> partitions_;
  const SessionIndex sessions_;
  KeyMap<std::uint64_t> new_seqs_by_id_;
  std::map<storage::ThreadKey, std::map<std::uint64_t, std::uint64_t>> new_seqs_;
  std::map<storage::ThreadKey, std::map<std::uint64_t, Key>> old_ids_;
};

}  // namespace

void renumber_threads(Disk& disk, const PreMigrationLake& old_lake, const RetainedRows& retained,
                      const storage::Layout& target, storage::Catalog& catalog) {
  if (retained.event_count > 0) ThreadRenumberer(old_lake, retained, target, catalog).run(disk);
}

}  // namespace tl::operations
