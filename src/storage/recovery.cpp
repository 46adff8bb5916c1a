#include "storage/recovery.hpp"

#include "base/path.hpp"
#include "model/stored_row.hpp"
#include "storage/catalog_rows.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/copy_import.hpp"
#include "storage/failed_sync.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition_file.hpp"
#include "storage/rewrite.hpp"

namespace tl::storage {
namespace {

class Recovery {
 public:
  explicit Recovery(Writer& writer)
      : writer_(writer), layout_(writer.get_layout()), catalog_(writer.get_catalog()) {}

  void run() {
    const bool is_loaded = catalog_.store.load();
    // A pending rewrite may create or shorten the ledger, so in that case it is checked after the rewrite.
    if (!RewriteTransaction::is_pending(layout_))
      require_ledger(layout_, writer_.get_cursors(), is_loaded ? &catalog_ : nullptr);
    if (!is_loaded) catalog_.store.erase();
    const auto rewrite = RewriteTransaction::apply_pending(writer_);
    if (rewrite) require_ledger(layout_, writer_.get_cursors(), nullptr);
    std::map<SessionKey, ProjectionState> projection_states;
    if (rewrite && rewrite->kind == RewriteTransaction::Kind::removes_text) {
      // The catalog is rebuilt, but the projection states are preserved so that unaffected files are not
      // regenerated.
      projection_states = catalog_.list_projection_states();
      for (const SessionKey session : rewrite->sessions)
        projection_states[session] = {.size = Catalog::kStaleSize};
      catalog_.store.erase();
      writer_.get_projection().purge(writer_, rewrite->sessions);
    }
    replay_files();
    for (const auto& [session, state] : projection_states) catalog_.set_projection_state(session, state);
    import_from_copies();
    remove_staging_files(layout_.get_root());
    writer_.get_projection().reconcile(writer_);
    if (rewrite) RewriteTransaction::finalize(writer_);
  }

 private:
  void replay_files() {
    std::vector<Partition> files = list_partitions(layout_);
    if (const auto ledger = find_partition_version(layout_.get_ledger_path()))
      files.push_back({.path = layout_.get_ledger_path(), .version = *ledger});
    // A killed writer may have left the initial `cursors.json` unsynced. It must be durable before any event
    // is.
    if (const std::string cursors = layout_.get_cursors_path(); files.empty() && exists(cursors))
      writer_.get_disk().sync({&cursors, 1});
    std::map<FileKey, Extent> extents = catalog_.list_extents();
    const double saved_at_ms =
        get_file_status(layout_.get_catalog_directory()).value_or(FileStatus{}).mtime_ms;
    for (Partition& file : files) {
      const auto entry = extents.find(get_file_key(file));
      const std::uint64_t cataloged_size = entry == extents.end() ? 0 : entry->second.size;
      if (file.version.size != cataloged_size) repair_file(file, cataloged_size);
    }
    if (!are_extents_valid(extents, files, saved_at_ms)) {
      invalidate_cursors();
      catalog_.store.erase();
      extents.clear();
    }
    for (const Partition& file : files) {
      const std::uint64_t cataloged_size = extents[get_file_key(file)].size;
      if (file.version.size > cataloged_size) replay_file(file, cataloged_size);
      if (writer_.needs_checkpoint()) writer_.start_checkpoint();
    }
  }

  [[nodiscard]] FileKey get_file_key(const Partition& file) const {
    return compute_file_key(layout_.get_relative_path(file.path));
  }

  void repair_file(Partition& file, std::uint64_t cataloged_size) {
    const bool is_untrusted = writer_.is_after_failed_sync() && file.version.size > cataloged_size;
    if (is_untrusted) rewrite_unsynced_rows(writer_.get_disk(), layout_, file.path, cataloged_size);
    if (!repair_last_row(writer_.get_disk(), file.path) && !is_untrusted) return;
    file.version = PartitionFile(file.path).get_version();
    writer_.schedule_sync(file.path);
  }

  void import_from_copies() {
    for (const Partition& copy : list_partition_copies(layout_)) {
      const auto original = find_original_partition(layout_, copy.path);
      // A tombstone marks each version (path, mtime and size) of a copy as imported, so it is read only once.
      const Key version =
          Key::from_parts({"copy", copy.path, std::to_string(copy.version.mtime_ms)}, copy.version.size);
      if (!original || catalog_.has_tombstone(version)) continue;
      if (const std::string lines = select_rows_to_import(layout_, catalog_, copy.path, *original);
          !lines.empty()) {
        const std::uint64_t cataloged_size = writer_.get_disk().append(*original, lines);
        replay_file({.path = *original}, cataloged_size);
      }
      catalog_.add_tombstone(version);
    }
  }

  // Whether each of `extents` still matches a prefix of one of `files`.
  [[nodiscard]] bool are_extents_valid(const std::map<FileKey, Extent>& extents,
                                       const std::vector<Partition>& files, double saved_at_ms) const {
    std::size_t valid_count = 0;
    for (const Partition& file : files) {
      const auto entry = extents.find(get_file_key(file));
      if (entry == extents.end()) continue;
      const Extent& extent = entry->second;
      const bool is_unmodified = file.version.size == extent.size && file.version.mtime_ms < saved_at_ms;
      if (is_unmodified || (file.version.size >= extent.size &&
                            read_extent(PartitionFile(file.path), extent.size).digest == extent.digest)) {
        ++valid_count;
      }
    }
    return valid_count == extents.size();
  }

  // Marks cursors as `pending` because the partitions lost events. Checkpoints them before the caller erases
  // the catalog, whose extents are the only record that a partition shrank.
  void invalidate_cursors() {
    CursorStore& cursors = writer_.get_cursors();
    std::vector<std::pair<std::string, Cursor>> affected_cursors;
    cursors.for_each([&](const std::string& path, const Cursor& cursor) {
      if (cursor.state == Cursor::State::complete || cursor.state == Cursor::State::pending)
        affected_cursors.emplace_back(path, cursor);
    });
    for (auto& [path, cursor] : affected_cursors) {
      cursor.state = Cursor::State::pending;
      cursor.metadata = nullptr;
      cursors.set(path, std::move(cursor));
    }
    writer_.checkpoint();
  }

  void replay_file(const Partition& partition, std::uint64_t cataloged_size) {
    const PartitionFile file(partition.path);
    const FileKey key = get_file_key(partition);
    const bool is_ledger = partition.path == layout_.get_ledger_path();
    last_session_.clear();
    const auto replay_line = [&](std::string_view line, std::uint64_t) {
      if (is_ledger) {
        apply_ledger_line(parser_.parse(line), catalog_);
      } else if (const auto row = model::StoredRow::parse(parser_, line)) {
        replay_row(*row, key);
        record_secrets(*row, get_file_stem(partition.path), catalog_);
      }
    };
    const std::uint64_t end = file.for_each_line(replay_line, cataloged_size);
    catalog_.set_extent(key, read_extent(file, end));
    if (!is_ledger) catalog_.unchecked_partitions.put(Catalog::expand_to_key(key), 1);
    writer_.schedule_sync(partition.path);
  }

  void replay_row(const model::StoredRow& row, FileKey partition) {
    if (row.is_conversation() && row.session != last_session_) {
      last_session_ = row.session;
      const SessionKey session = compute_session_key(row.runtime, row.session);
      catalog_.add_session_partition(session, partition);
      catalog_.set_projection_state(session, {.size = Catalog::kStaleSize});
    }
    record_row(row, catalog_);
  }

  void remove_staging_files(const std::string& directory) {
    writer_.finish_checkpoint();
    for (const DirectoryEntry& entry : list_directory(directory)) {
      if (AtomicFile::is_staging_path(entry.name) &&
          entry.name.starts_with(get_file_name(layout_.get_cursors_path()))) {
        writer_.get_disk().remove(join_path(directory, entry.name));
      }
    }
  }

  Writer& writer_;
  const Layout& layout_;
  Catalog& catalog_;
  json::Parser parser_;
  std::string last_session_;
};

}  // namespace

void recover_lake(Writer& writer) { Recovery(writer).run(); }

Extent read_extent(const PartitionFile& file, std::uint64_t size) {
  const std::uint64_t tail_size = std::min<std::uint64_t>(size, Extent::kDigestedBytes);
  return Extent::create(size, file.read_at(size - tail_size, tail_size));
}

}  // namespace tl::storage
