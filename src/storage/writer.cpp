#include "storage/writer.hpp"

#include <sys/stat.h>

#include "base/format.hpp"
#include "model/stored_row.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition_file.hpp"
#include "storage/recovery.hpp"

namespace tl::storage {
namespace {

constexpr std::size_t kMaxUnsavedBytes = 24 << 20;

// Mode 0700 on the root protects every file below it, including any that an earlier release left readable. A
// directory that contains unrelated files keeps its mode.
void restrict_root_permissions(const Layout& layout) {
  if (exists(layout.get_cursors_path()) || list_directory(layout.get_root()).size() == 1)
    ::chmod(layout.get_root().c_str(), 0700);
}

}  // namespace

Writer::Writer(Disk& disk, Layout layout, const Projection& projection, CursorFile cursor_file)
    : disk_(disk),
      layout_(std::move(layout)),
      projection_(projection),
      cursor_file_(cursor_file),
      lease_(layout_) {}

Writer::~Writer() = default;

bool Writer::refresh() {
  if (!is_checkpoint_running_) finish_checkpoint();
  if (!lease_.update_writer_token() && is_state_valid_ &&
      get_file_status(layout_.get_ledger_path()).value_or(FileStatus{}).size ==
          get_ledger_extent(layout_, *catalog_)) {
    return false;
  }
  invalidate_state();
  if (had_cursors_) require_lake_exists(layout_);
  cursors_.reset();
  cursors_ = std::make_unique<CursorStore>(layout_);
  if (cursor_file_ == CursorFile::required) cursors_->require_file_if_lake_has_events();
  restrict_root_permissions(layout_);
  catalog_ = std::make_unique<Catalog>(disk_, layout_.get_catalog_directory());
  unsynced_paths_.clear();
  is_after_failed_sync_ = lease_.has_unconfirmed_sync();
  recover_lake(*this);
  record_ledger(layout_, *catalog_, *cursors_);
  had_cursors_ = cursors_->has_file();
  is_state_valid_ = true;
  // Only a checkpoint clears the unconfirmed-sync flag. Until then every writer would rewrite the same data.
  if (is_after_failed_sync_) checkpoint();
  return true;
}

void Writer::invalidate_state() {
  is_state_valid_ = false;
  if (checkpoint_thread_.joinable()) checkpoint_thread_.join();
  checkpoint_error_ = nullptr;
}

void Writer::append_and_update_extent(const std::string& path, std::string_view lines) {
  const FileKey file = compute_file_key(layout_.get_relative_path(path));
  const std::uint64_t cataloged_size = catalog_->find_extent(file).value_or(Extent{}).size;
  // Appending to a torn line would lose the event, so throw on a size mismatch and let recovery repair the
  // file.
  if (const std::uint64_t actual_size = find_partition_version(path).value_or(PartitionVersion{}).size;
      actual_size != cataloged_size) {
    throw Error(tl::format("{} is {} bytes, but the catalog expects {}; it was modified externally", path,
                           actual_size, cataloged_size));
  }
  schedule_sync(path);
  disk_.append(path, lines);
  const std::uint64_t size = cataloged_size + lines.size();
  const bool contains_digested_tail = cataloged_size == 0 || lines.size() >= Extent::kDigestedBytes;
  catalog_->set_extent(
      file, contains_digested_tail ? Extent::create(size, lines) : read_extent(PartitionFile(path), size));
}

void Writer::append(const RowBuffer& rows,
                    const std::function<std::string(std::string_view)>& get_partition_name,
                    RowPosition position) {
  const auto& ranges = rows.get_ranges();
  std::vector<std::string> paths;
  paths.reserve(ranges.size());
  for (const RowBuffer::RowRange& range : ranges) {
    paths.push_back(
        layout_.get_partition_path(rows.get_runtime(), range.date, get_partition_name(range.session)));
  }
  for (std::size_t index = 0, start = 0; index < ranges.size(); ++index) {
    if (index + 1 < ranges.size() && paths[index + 1] == paths[index]) continue;
    append_and_update_extent(paths[index], rows.get_lines().substr(start, ranges[index].end - start));
    start = ranges[index].end;
  }

  for (std::size_t index = 0; index < ranges.size(); ++index) {
    if (!model::is_conversation(rows.get_runtime(), ranges[index].session)) continue;
    catalog_->add_session_partition(compute_session_key(rows.get_runtime(), ranges[index].session),
                                    compute_file_key(layout_.get_relative_path(paths[index])));
  }
  projection_.append(*this, rows, paths, position);
}

void Writer::append(const LedgerLines& lines) {
  if (!lines.get_text().empty()) append_and_update_extent(layout_.get_ledger_path(), lines.get_text());
}

std::map<SessionKey, std::vector<std::string>> Writer::find_partitions(const std::set<SessionKey>& sessions) {
  std::map<SessionKey, std::vector<FileKey>> files;
  for (const SessionKey session : sessions) files[session];
  catalog_->find_partitions(files);
  std::map<FileKey, std::string> paths;
  for (Partition& partition : list_partitions(layout_)) {
    const FileKey file = compute_file_key(layout_.get_relative_path(partition.path));
    paths.emplace(file, std::move(partition.path));
  }
  std::map<SessionKey, std::vector<std::string>> partitions;
  for (const auto& [session, keys] : files) {
    std::vector<std::string>& session_paths = partitions[session];
    for (const FileKey file : keys) {
      if (const auto path = paths.find(file); path != paths.end()) session_paths.push_back(path->second);
    }
    std::ranges::sort(session_paths);
  }
  return partitions;
}

bool Writer::has_unsaved_changes() const {
  return is_state_valid_ &&
         (!unsynced_paths_.empty() || cursors_->has_changes() || catalog_->store.get_unsaved_bytes() > 0);
}

bool Writer::needs_checkpoint() const { return catalog_->store.get_unsaved_bytes() >= kMaxUnsavedBytes; }

void Writer::start_checkpoint() {
  finish_checkpoint();
  record_ledger(layout_, *catalog_, *cursors_);
  // A checkpoint during recovery must not clear the unconfirmed-sync flag, since some data is not rewritten
  // yet.
  const bool confirms_sync = is_after_failed_sync_ ? is_state_valid_ : !unsynced_paths_.empty();
  if (confirms_sync) lease_.set_unconfirmed_sync(true);
  if (is_state_valid_) is_after_failed_sync_ = false;
  std::vector<std::string> paths;
  paths.reserve(unsynced_paths_.size());
  while (!unsynced_paths_.empty())
    paths.push_back(std::move(unsynced_paths_.extract(unsynced_paths_.begin()).value()));
  catalog_->store.freeze();
  cursors_->freeze();
  auto lease_guard = std::make_unique<WriterLease::Guard>(lease_);
  is_checkpoint_running_ = true;
  checkpoint_thread_ = std::jthread(
      [this, confirms_sync, paths = std::move(paths), lease_guard = std::move(lease_guard)]() mutable {
        try {
          disk_.sync(paths);
          if (confirms_sync) lease_.set_unconfirmed_sync(false);
          catalog_->store.save_frozen();
          cursors_->save_frozen(disk_);
        } catch (...) {
          checkpoint_error_ = std::current_exception();
        }
        lease_guard.reset();
        is_checkpoint_running_ = false;
      });
}

void Writer::finish_checkpoint() {
  if (checkpoint_thread_.joinable()) checkpoint_thread_.join();
  if (!checkpoint_error_) return;
  is_state_valid_ = false;
  std::rethrow_exception(std::exchange(checkpoint_error_, nullptr));
}

void Writer::checkpoint() {
  start_checkpoint();
  finish_checkpoint();
  had_cursors_ = cursors_->has_file();
}

}  // namespace tl::storage
