#include "operations/verify/stored_event_index.hpp"

#include "base/parallel.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/oko/row.hpp"
#include "operations/locked_lake.hpp"
#include "operations/row_masker.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition.hpp"
#include "storage/rewrite.hpp"

namespace tl::operations {
namespace {

constexpr Millis kLeaseTimeout = 60 * kSecond;

constexpr FindingKind kInvalidCursors{"cursors", "the cursors cannot be used"};
constexpr FindingKind kInvalidLedger{"ledger", "the ledger cannot be used"};
constexpr FindingKind kConflictCopy{
    "conflict-copy", "in conflict with an original and ignored by all readers; 'doctor' lists them", "file"};
constexpr FindingKind kInterrupted{"interrupted",
                                   "a forget, remask or merge was interrupted; 'backfill' finishes it"};
constexpr FindingKind kMalformedLine{"damaged", "that cannot be parsed as a record", "line"};
constexpr FindingKind kDuplicateEvent{"doubled", "stored twice", "event"};
constexpr FindingKind kUnmasked{"unmasked", "containing text that the current rules mask; run 'remask'",
                                "event"};
constexpr FindingKind kLegacyRows{
    "original-rows", "of Transcript Lake 0.x that cannot be compared with a source record", "row"};

class StoredEventCollector {
 public:
  StoredEventCollector(StoredEventIndex& event_index, const mask::MaskingConfig& masking,
                       bool should_check_oko, VerificationFindings& findings)
      : event_index_(event_index),
        should_check_oko_(should_check_oko),
        findings_(findings),
        oko_row_buffers_(get_worker_count()) {
    while (maskers_.size() < get_worker_count()) maskers_.emplace_back(masking);
  }

  void add_line(const PartitionLine& line) {
    if (!line.row) {
      if (!trim(line.text).empty())
        findings_.add_difference(kMalformedLine, event_index_.partitions[line.partition_index].path);
      return;
    }
    const model::StoredRow& row = *line.row;
    // Transcript Lake 0.x had weaker masking, so report a row without an id only if a user-defined rule
    // matches.
    RowMasker& masker = maskers_[line.worker_index];
    if (row.id ? masker.mask_row(row.fields) : masker.mask_record_if_user_rule_matches(row.fields))
      findings_.add_difference(kUnmasked, event_index_.partitions[line.partition_index].path, row.id);
    if (should_check_oko_ && row.is_conversation()) add_oko_row(line);
    const TokenCounts tokens{row.fields["tokens_out"].get_integer(), row.fields["tokens_in"].get_integer()};
    if (row.is_legacy) add_legacy_row(row, tokens);
    if (!row.id) return;
    const StoredEvent event{.id_prefix = row.id->high,
                            .partition_index = line.partition_index,
                            .offset = line.offset,
                            .content_hash = compute_content_hash(row.fields["event_type"].get_text(),
                                                                 row.fields["tool_name"].get_text(),
                                                                 row.fields["text"].get_text()),
                            .session_hash = static_cast<std::uint32_t>(hash64(row.session))};
    const std::string_view usage_key = row.extra["usage_key"].get_text();
    const bool is_derived = row.is_legacy || row.extra["kind"].get_text() == "inherited";
    const std::scoped_lock lock(mutex_);
    event_index_.events.push_back(event);
    event_index_.events.back().is_verified = is_derived ? 1 : 0;
    if (usage_key.empty()) return;
    const Key key = storage::compute_usage_key(row.usage_runtime, usage_key);
    TokenCounts& sum = event_index_.requests[key].stored_tokens;
    sum = {sum.output + tokens.output, sum.input + tokens.input};
    event_index_.event_usage_keys.emplace_back(*row.id, key);
  }

 private:
  void add_legacy_row(const model::StoredRow& row, TokenCounts tokens) {
    findings_.add_note(kLegacyRows);
    const std::scoped_lock lock(mutex_);
    if (tokens != TokenCounts{})
      event_index_.requests[storage::compute_usage_key(row.runtime, row.session)].is_exempt = true;
    if (const json::Value segment = row.extra["segment_id"])
      event_index_.legacy_segment_ids.emplace(segment.get_text());
  }

  void add_oko_row(const PartitionLine& line) {
    const model::StoredRow& row = *line.row;
    const oko::Uuid uuid = oko::compute_uuid(row.fields, line.text);
    std::string& text = oko_row_buffers_[line.worker_index];
    text.clear();
    oko::append_row(text, uuid,
                    oko::is_canonical(line.text) ? line.text : oko::format_canonical_line(row.fields));
    const storage::SessionKey key = storage::compute_session_key(row.runtime, row.session);
    const std::scoped_lock lock(mutex_);
    if (!row.id && !legacy_uuids_.insert(uuid).second) return;
    auto& [session, checksum] = event_index_.expected_oko_checksums[key];
    if (checksum.row_count == 0) session = get_session_ref(row);
    checksum.add(std::string_view(text).substr(0, text.size() - 1));
  }

  StoredEventIndex& event_index_;
  const bool should_check_oko_;
  VerificationFindings& findings_;
  std::vector<std::string> oko_row_buffers_;
  std::deque<RowMasker> maskers_;
  std::mutex mutex_;  // Guards `event_index_` and `legacy_uuids_`.
  std::set<oko::Uuid> legacy_uuids_;
};

}  // namespace

LakeSnapshot::LakeSnapshot(const storage::Layout& lake_layout, VerificationFindings& findings)
    : layout(lake_layout),
      catalog(get_read_only_disk(), lake_layout.get_catalog_directory()),
      ledger_catalog(get_read_only_disk(), "") {
  // Without a lock file, the lake has had only legacy writers. Skip the lease, which would create the file.
  std::optional<storage::WriterLease> lease;
  std::optional<storage::WriterLease::Guard> lease_guard;
  if (exists(layout.get_path("locks/writer"))) lease_guard.emplace(lease.emplace(layout), kLeaseTimeout);

  try {
    cursors.emplace(layout).require_file_if_lake_has_events();
  } catch (const Error& error) {
    findings.add_difference(kInvalidCursors, error.what());
  }
  try {
    storage::require_ledger(layout);
  } catch (const Error& error) {
    findings.add_difference(kInvalidLedger, error.what());
  }
  if (storage::RewriteTransaction::is_pending(layout))
    findings.add_difference(kInterrupted, layout.get_root());
  partitions = storage::list_partitions(layout);
  for (const DirectoryEntry& runtime : list_directory(oko::get_directory(layout)))
    std::ranges::move(stat_files(oko::get_directory(layout) + '/' + runtime.name, ".jsonl"),
                      std::back_inserter(oko_files));
  const std::vector<std::string> oko_copies = oko::list_copies(layout);
  const std::set<std::string_view> copy_paths(oko_copies.begin(), oko_copies.end());
  std::erase_if(oko_files, [&](const FileEntry& file) { return copy_paths.contains(file.path); });
  findings.add_note(kConflictCopy, oko_copies.size() + storage::list_partition_copies(layout).size());
  is_catalog_readable = catalog.store.load();
  storage::read_ledger(layout, [&](json::Value record, std::string_view) {
    if (!record.is_object()) findings.add_difference(kMalformedLine, layout.get_ledger_path());
    storage::apply_ledger_line(record, ledger_catalog);
  });
}

bool LakeSnapshot::is_stale() const {
  return std::ranges::any_of(partitions, [](const storage::Partition& partition) {
    const auto version = storage::find_partition_version(partition.path);
    return !version || version->get_change_since(partition.version) == storage::PartitionChange::replaced;
  });
}

std::uint32_t compute_content_hash(std::string_view type, std::string_view tool, std::string_view text) {
  return static_cast<std::uint32_t>(hash64(text, hash64(tool, hash64(type))));
}

StoredEventIndex::StoredEventIndex(const LakeSnapshot& snapshot, const mask::MaskingConfig& masking,
                                   bool should_check_oko, VerificationFindings& findings)
    : partitions(snapshot.partitions) {
  StoredEventCollector collector(*this, masking, should_check_oko, findings);
  for_each_stored_line(partitions, [&](const PartitionLine& line) { collector.add_line(line); });
  for (const storage::Partition& partition : partitions) {
    if (has_torn_row(partition)) findings.add_difference(kMalformedLine, partition.path);
  }
  std::ranges::sort(events, {}, &StoredEvent::id_prefix);
  for (std::size_t index = 1; index < events.size(); ++index) {
    if (events[index].id_prefix != events[index - 1].id_prefix) continue;
    events[index].is_verified = 1;
    report_difference(kDuplicateEvent, events[index], findings);
  }
}

StoredEvent* StoredEventIndex::find(Key id) {
  const auto entry = std::ranges::lower_bound(events, id.high, {}, &StoredEvent::id_prefix);
  return entry != events.end() && entry->id_prefix == id.high ? &*entry : nullptr;
}

std::optional<model::StoredRow> StoredEventIndex::read_row(const StoredEvent& event,
                                                           json::Parser& parser) const {
  return read_row_at(partitions[event.partition_index].path, event.offset, parser);
}

void StoredEventIndex::report_difference(FindingKind kind, const StoredEvent& event,
                                         VerificationFindings& findings) const {
  json::Parser parser;
  const auto row = read_row(event, parser);
  findings.add_difference(kind, partitions[event.partition_index].path, row ? row->id : std::nullopt);
}

}  // namespace tl::operations
