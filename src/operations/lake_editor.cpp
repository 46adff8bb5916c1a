#include "operations/lake_editor.hpp"

#include <mutex>

#include "base/parallel.hpp"
#include "base/path.hpp"
#include "integrations/tama/commit_record.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/labels.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition_file.hpp"

namespace tl::operations {
namespace {

LineTransform make_line_transform(const LakeEditor::RecordTransform& edit) {
  return [&edit, parser = std::make_shared<json::Parser>()](std::string_view line, std::uint64_t) {
    return edit(parser->parse(line), line);
  };
}

}  // namespace

std::uint64_t edit_file(const std::string& path, storage::StagingFile staging_file,
                        const LineTransform& edit) {
  const auto file = storage::PartitionFile::open_if_present(path);
  if (!file) return 0;
  std::uint64_t changed_line_count = 0;
  const auto visit_line = [&](std::string_view line, std::uint64_t offset) {
    const LakeEditor::Replacement replacement = edit(line, offset);
    if (replacement && changed_line_count++ == 0) staging_file.copy_prefix(*file, offset);
    if (changed_line_count == 0 || (replacement && replacement->empty())) return;
    staging_file.write(replacement ? *replacement : line);
    staging_file.write("\n");
  };
  const std::uint64_t size = file->get_size();
  if (const std::uint64_t end_offset = file->for_each_line(visit_line, 0, size); end_offset < size)
    visit_line(file->read_at(end_offset, size - end_offset), end_offset);
  if (changed_line_count > 0) staging_file.flush();
  return changed_line_count;
}

LakeEditor::LakeEditor(Disk& disk, const storage::Layout& layout, const Settings& settings, EditMode mode)
    : disk_(mode == EditMode::apply ? disk : get_read_only_disk()), layout_(layout) {
  if (mode == EditMode::preview) {
    storage::require_ledger(layout);
    return;
  }
  report_.has_completed_pending_rewrite = storage::RewriteTransaction::is_pending(layout);
  lake_ = std::make_unique<LockedLake>(disk, layout, settings);
  writer_ = &lake_->writer;
  rewrite_ = std::make_unique<storage::RewriteTransaction>(*writer_);
}

LakeEditor::LakeEditor(storage::Writer& writer)
    : disk_(writer.get_disk()),
      layout_(writer.get_layout()),
      writer_(&writer),
      rewrite_(std::make_unique<storage::RewriteTransaction>(writer)) {}

void LakeEditor::edit_partitions(std::span<const storage::Partition> partitions,
                                 const std::function<Replacement(const PartitionLine&)>& edit) {
  std::vector<json::Parser> parsers(get_worker_count());
  std::mutex mutex;
  parallel_for(partitions.size(), [&](std::size_t index, unsigned worker) {
    const std::string& path = partitions[index].path;
    // Do not count the rows of a conflict copy: they are counted in the original partition.
    const bool is_copy = !storage::is_partition(layout_, path);
    const auto edit_line = [&](std::string_view text, std::uint64_t offset) {
      const PartitionLine line{text, model::StoredRow::parse(parsers[worker], text), index, offset, worker};
      Replacement replacement = edit(line);
      if (!replacement || !line.row || is_copy) return replacement;
      const std::scoped_lock lock(mutex);
      EditReport::SessionChange& session = report_.sessions[get_session_ref(*line.row)];
      if (session.project.empty()) session.project = line.row->fields["project"].get_text();
      ++session.event_count;
      return replacement;
    };
    const std::uint64_t changed_line_count =
        edit_file(path, {disk_, storage::RewriteTransaction::get_staging_path(layout_, path)}, edit_line);
    if (changed_line_count == 0) return;
    const std::scoped_lock lock(mutex);
    has_changed_copy_ = has_changed_copy_ || is_copy;
    if (is_copy) return;
    report_.event_count += changed_line_count;
    ++report_.partition_count;
    changed_partition_paths_.emplace_back(layout_.get_relative_path(path));
  });
}

void LakeEditor::edit_ledger(const RecordTransform& edit) {
  const std::string path = layout_.get_ledger_path();
  has_changed_ledger_ = edit_file(path, {disk_, storage::RewriteTransaction::get_staging_path(layout_, path)},
                                  make_line_transform(edit)) > 0;
  for (const std::string& copy_path : storage::list_ledger_and_label_copies(layout_)) {
    if (get_file_name(copy_path).starts_with("ledger"))
      has_changed_copy_ |=
          edit_file(copy_path, {disk_, storage::RewriteTransaction::get_staging_path(layout_, copy_path)},
                    make_line_transform(edit)) > 0;
  }
}

// Labels are appended without the writer lease, so replace their files immediately, under the labels lock. A
// pending rewrite would overwrite later appends.
void LakeEditor::edit_labels(const RecordTransform& edit) {
  const std::vector<FileEntry> files = stat_files(layout_.get_labels_directory(), ".ndjson");
  if (files.empty()) return;
  const auto lock = writer_ != nullptr ? std::optional(storage::lock_labels(layout_)) : std::nullopt;
  const std::string temporary_path = layout_.get_path("staging/labels");
  for (const FileEntry& file : files) {
    disk_.remove(temporary_path);
    const std::uint64_t changed_line_count =
        edit_file(file.path, {disk_, temporary_path}, make_line_transform(edit));
    if (changed_line_count == 0) continue;
    report_.label_count += changed_line_count;
    disk_.sync({&temporary_path, 1});
    disk_.rename(temporary_path, file.path);
    disk_.sync({&file.path, 1});
  }
}

// The commit record of a Tama segment contains a digest of each output file. Clear or recompute the digest,
// because the old one could confirm removed text.
void LakeEditor::update_commit_records(bool should_store_digests) {
  for (const std::string& relative_path : changed_partition_paths_) {
    if (!tama::is_segment_output(relative_path)) continue;
    const std::string path = layout_.get_path(relative_path);
    std::optional<std::string> digest = "";
    if (should_store_digests)
      digest = exists(path) ? std::optional(tama::compute_output_digest(path)) : std::nullopt;
    tama::set_output_digest(writer_->get_cursors(), layout_, path, digest);
  }
  if (writer_->has_unsaved_changes()) writer_->checkpoint();
}

void LakeEditor::commit(std::string_view command, storage::LedgerLines records) {
  const bool has_changes =
      report_.event_count + report_.label_count > 0 || has_changed_ledger_ || has_changed_copy_;
  if (writer_ == nullptr || (!has_changes && records.get_text().empty())) return;
  std::ranges::sort(changed_partition_paths_);
  records.add(storage::RewriteRecord{command, report_.event_count, changed_partition_paths_});
  storage::StagingFile staged_ledger = rewrite_->create_staging_file(layout_.get_ledger_path());
  if (const auto existing_ledger = storage::PartitionFile::open_if_present(layout_.get_ledger_path());
      existing_ledger && !has_changed_ledger_)
    staged_ledger.copy_prefix(*existing_ledger, existing_ledger->get_size());
  staged_ledger.write(records.get_text());
  staged_ledger.flush();

  update_commit_records(false);
  rewrite_->commit({storage::RewriteTransaction::Kind::removes_text, get_changed_sessions()});
  update_commit_records(true);
}

void LakeEditor::commit_incrementally(const std::function<void()>& purge_caches) {
  update_commit_records(false);
  rewrite_->commit_incrementally(get_changed_sessions(), purge_caches);
  update_commit_records(true);
}

std::set<storage::SessionKey> LakeEditor::get_changed_sessions() const {
  std::set<storage::SessionKey> sessions;
  for (const auto& [session, change] : report_.sessions) {
    if (model::is_conversation(session.runtime, session.id))
      sessions.insert(storage::compute_session_key(session.runtime, session.id));
  }
  return sessions;
}

}  // namespace tl::operations
