#include "storage/rewrite.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/identity.hpp"
#include "storage/partition_file.hpp"
#include "storage/recovery.hpp"

namespace tl::storage {
namespace {

constexpr std::size_t kBlockBytes = 1 << 20;
constexpr Millis kCacheLockTimeout = 600 * kSecond;

std::string get_rewrite_directory(const Layout& layout) { return layout.get_path("staging/rewrite"); }
std::string get_staged_files_directory(const Layout& layout) {
  return join_path(get_rewrite_directory(layout), "files");
}
std::string get_commit_record_path(const Layout& layout) {
  return join_path(get_rewrite_directory(layout), "committed");
}

void remove_durably(Disk& disk, const std::string& path) {
  if (!exists(path)) return;
  disk.remove(path);
  disk.sync({&path, 1});
}

RewriteTransaction::CommitRecord read_commit_record(const Layout& layout) {
  json::Parser parser;
  const json::Value record = parser.parse(read_file(get_commit_record_path(layout)));
  if (!record.is_object())
    throw Error(tl::format("rewrite commit record {} is corrupt: expected a JSON object",
                           get_commit_record_path(layout)));
  RewriteTransaction::CommitRecord commit_record{record["removes_text"].is_true()
                                                     ? RewriteTransaction::Kind::removes_text
                                                     : RewriteTransaction::Kind::only_appends};
  for (const json::Value session : record["sessions"].get_items())
    commit_record.sessions.insert(session.get_integer());
  return commit_record;
}

// Returns the paths that changed. They are not synced.
std::vector<std::string> move_staged_files(Disk& disk, const Layout& layout) {
  const Layout staging_layout(get_staged_files_directory(layout));
  std::vector<std::string> changed_paths;
  for (const std::string& staged_path : list_files(staging_layout.get_root())) {
    const std::string& path =
        changed_paths.emplace_back(layout.get_path(staging_layout.get_relative_path(staged_path)));
    const std::string directory(get_parent_path(path));
    if (File(staged_path).get_status().size > 0) {
      disk.make_directories(directory);
      disk.rename(staged_path, path);
    } else if (exists(path)) {
      disk.remove(list_directory(directory).size() == 1 ? directory : path);
    }
  }
  return changed_paths;
}

// Waits for the holder of the lock `name`, which may have read the old partitions.
void remove_locked_directory(Writer& writer, std::string_view name, const std::string& directory) {
  FileLock lock(writer.get_layout(), name);
  if (!lock.acquire(kCacheLockTimeout)) {
    throw BusyError(tl::format(
        "timed out after {} s waiting for lock '{}': a 'compact' or 'publish' is still running on this lake",
        kCacheLockTimeout / kSecond, name));
  }
  remove_durably(writer.get_disk(), directory);
}

// They may contain removed text.
void remove_temporary_files(Writer& writer) {
  const Layout& layout = writer.get_layout();
  Disk& disk = writer.get_disk();
  remove_locked_directory(writer, "publish", layout.get_publish_staging_directory());
  const std::string staging_directory(get_parent_path(get_rewrite_directory(layout)));
  for (const DirectoryEntry& entry : list_directory(staging_directory)) {
    if (const std::string path = join_path(staging_directory, entry.name);
        path != get_rewrite_directory(layout))
      remove_durably(disk, path);
  }
}

}  // namespace

void StagingFile::write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= kBlockBytes) flush();
}

void StagingFile::copy_prefix(const PartitionFile& file, std::uint64_t size) {
  for (std::uint64_t offset = 0; offset < size; offset += kBlockBytes)
    write(file.read_at(offset, std::min<std::uint64_t>(kBlockBytes, size - offset)));
}

void StagingFile::flush() {
  disk_.append(path_, buffer_);
  buffer_.clear();
}

RewriteTransaction::RewriteTransaction(Writer& writer) : writer_(writer) { writer_.checkpoint(); }

RewriteTransaction::~RewriteTransaction() {
  const std::string directory = get_rewrite_directory(writer_.get_layout());
  try {
    if (exists(directory) && !is_pending(writer_.get_layout())) writer_.get_disk().remove(directory);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next writer removes it.
  }
}

StagingFile RewriteTransaction::create_staging_file(const std::string& path) const {
  return {writer_.get_disk(), get_staging_path(writer_.get_layout(), path)};
}

void RewriteTransaction::write_commit_record(const CommitRecord& commit_record) {
  writer_.checkpoint();
  writer_.get_disk().sync(list_files(get_staged_files_directory(writer_.get_layout())));
  json::Writer out;
  out.begin_object()
      .add_field("removes_text", commit_record.kind == Kind::removes_text)
      .add_key("sessions")
      .begin_array();
  for (const SessionKey session : commit_record.sessions) out.add_value(static_cast<std::int64_t>(session));
  write_atomically(writer_.get_disk(), get_commit_record_path(writer_.get_layout()),
                   out.end().end().get_text());
}

void RewriteTransaction::commit(const CommitRecord& commit_record) {
  write_commit_record(commit_record);
  writer_.invalidate_state();
  writer_.refresh();
}

void RewriteTransaction::commit_incrementally(const std::set<SessionKey>& sessions,
                                              const std::function<void()>& purge_caches) {
  const Layout& layout = writer_.get_layout();
  Catalog& catalog = writer_.get_catalog();
  write_commit_record({Kind::removes_text, sessions});
  const std::vector<std::string> paths = move_staged_files(writer_.get_disk(), layout);
  writer_.get_disk().sync(paths);
  for (const std::string& path : paths) {
    if (!is_partition(layout, path)) continue;
    const PartitionFile file(path);
    catalog.set_extent(compute_file_key(layout.get_relative_path(path)), read_extent(file, file.get_size()));
  }
  purge_caches();
  // A running `publish` removes its own files.
  if (!FileLock::is_held(layout, "publish")) remove_temporary_files(writer_);
  for (const SessionKey session : sessions)
    catalog.set_projection_state(session, {.size = Catalog::kStaleSize});
  writer_.get_projection().purge(writer_, sessions);
  writer_.get_projection().reconcile(writer_);
  finalize(writer_);
}

std::string RewriteTransaction::get_staging_path(const Layout& layout, const std::string& path) {
  return join_path(get_staged_files_directory(layout), layout.get_relative_path(path));
}

bool RewriteTransaction::is_pending(const Layout& layout) { return exists(get_commit_record_path(layout)); }

std::optional<RewriteTransaction::CommitRecord> RewriteTransaction::apply_pending(Writer& writer) {
  const Layout& layout = writer.get_layout();
  if (!is_pending(layout)) {
    remove_durably(writer.get_disk(), get_rewrite_directory(layout));
    return std::nullopt;
  }
  const std::string path = get_commit_record_path(layout);
  // Rewrite the commit record durably, since its writer may have been killed or failed before syncing it.
  write_atomically(writer.get_disk(), path, read_file(path));
  CommitRecord commit_record = read_commit_record(layout);
  std::vector<std::string> paths = move_staged_files(writer.get_disk(), layout);
  // Sync every file, since a killed process may have moved some without syncing them.
  for (Partition& partition : list_partitions(layout)) paths.push_back(std::move(partition.path));
  paths.append_range(
      std::array{layout.get_ledger_path(), layout.get_cursors_path(), get_identity_path(layout)});
  writer.get_disk().sync(paths);
  writer.get_cursors().reload();
  if (commit_record.kind == Kind::removes_text) {
    remove_locked_directory(writer, "index", layout.get_index_directory());
    remove_locked_directory(writer, "mirror", layout.get_parquet_directory());
    remove_temporary_files(writer);
  }
  return commit_record;
}

void RewriteTransaction::finalize(Writer& writer) {
  writer.checkpoint();
  remove_durably(writer.get_disk(), get_commit_record_path(writer.get_layout()));
  remove_durably(writer.get_disk(), get_rewrite_directory(writer.get_layout()));
}

}  // namespace tl::storage
