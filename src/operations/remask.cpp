#include "operations/remask.hpp"

#include <deque>

#include "base/parallel.hpp"
#include "ingest/secrets/context_tracker.hpp"
#include "operations/propagate_secrets.hpp"
#include "operations/row_masker.hpp"
#include "operations/truncation_digest_verifier.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/partition.hpp"

namespace tl::operations {
namespace {

// A cursor can contain source text in its error message and in the names of unknown record types.
void remask_cursors(storage::Writer& writer, RowMasker& masker) {
  std::vector<std::pair<std::string, storage::Cursor>> changed_cursors;
  writer.get_cursors().for_each([&](const std::string& path, const storage::Cursor& cursor) {
    if (!cursor.metadata) return;
    storage::Cursor::Metadata metadata = *cursor.metadata;
    metadata.problems.error = std::string(masker.mask_text(metadata.problems.error));
    for (const auto& [type, count] : std::exchange(metadata.problems.unknown_type_counts, {}))
      metadata.problems.unknown_type_counts[std::string(masker.mask_text(type))] += count;
    if (metadata.problems == cursor.metadata->problems) return;
    changed_cursors.emplace_back(path, cursor).second.metadata =
        std::make_shared<storage::Cursor::Metadata>(std::move(metadata));
  });
  for (auto& [path, cursor] : changed_cursors) writer.get_cursors().set(path, std::move(cursor));
  writer.checkpoint();
}

}  // namespace

EditReport remask_lake(Disk& disk, const storage::Layout& layout, const Settings& settings, EditMode mode) {
  SecretPropagator propagator(settings);
  std::deque<RowMasker> maskers;
  while (maskers.size() < get_worker_count())
    maskers.emplace_back(settings.masking, &propagator.get_registry());
  RowMasker& masker = maskers.front();

  LakeEditor editor(disk, layout, settings, mode);
  const std::vector<storage::Partition> partitions = storage::list_partitions_and_copies(layout);
  const bool has_user_rules = settings.masking.has_user_rules();
  TruncationDigestVerifier digest_verifier(settings);
  std::vector<ingest::ContextTracker> context_trackers(maskers.size());
  std::vector<json::Parser> parsers(maskers.size());
  editor.edit_partitions(partitions, [&](const PartitionLine& line) {
    if (!line.row) return maskers[line.worker_index].mask_malformed_line(line.text);
    const bool is_digest_untrusted =
        has_user_rules && line.row->extra["cut_digest"] &&
        !digest_verifier.matches_source(*line.row, partitions[line.partition_index].path);
    ingest::ContextTracker& context_tracker = context_trackers[line.worker_index];
    if (line.offset == 0) context_tracker = {};
    return maskers[line.worker_index].mask_row(
        line.row->fields,
        is_digest_untrusted ? RowMasker::DigestTrust::untrusted : RowMasker::DigestTrust::trusted,
        context_tracker.add_row(*line.row, parsers[line.worker_index]));
  });
  editor.edit_ledger([&](json::Value record, std::string_view) {
    return record["adopted"] ? masker.mask_record(record) : std::nullopt;
  });
  editor.edit_labels([&](json::Value record, std::string_view line) {
    return record.is_object() ? masker.mask_record_if_user_rule_matches(record)
                              : masker.mask_malformed_line(line);
  });
  if (storage::Writer* writer = editor.get_writer()) remask_cursors(*writer, masker);
  editor.commit("remask");
  if (storage::Writer* writer = editor.get_writer()) propagator.run(*writer);

  // Mask the session ids and projects in the report, which contains their values from before the edit.
  EditReport report = editor.get_report();
  for (const auto& [session, change] : std::exchange(report.sessions, {})) {
    EditReport::SessionChange& masked_change =
        report.sessions[{session.runtime, std::string(masker.mask_text(session.id))}];
    masked_change.project = masker.mask_text(change.project);
    masked_change.event_count += change.event_count;
  }
  return report;
}

}  // namespace tl::operations
