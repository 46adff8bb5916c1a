#include "operations/migrate/migrate.hpp"

#include "adapters/hooks/hooks.hpp"
#include "adapters/registry.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/term/format_count.hpp"
#include "ingest/ingestor.hpp"
#include "ingest/stream/status.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/tama/commit_record.hpp"
#include "operations/locked_lake.hpp"
#include "operations/migrate/renumber.hpp"
#include "operations/migrate/unavailable_sources.hpp"
#include "operations/propagate_secrets.hpp"
#include "operations/replay.hpp"
#include "operations/row_masker.hpp"
#include "storage/identity.hpp"
#include "storage/partition_file.hpp"
#include "storage/rewrite.hpp"

namespace tl::operations {
namespace {

bool have_equal_content(const std::string& path, const std::string& other_path) {
  constexpr std::size_t kBlockBytes = 1 << 20;
  const storage::PartitionFile file(path);
  const auto other_file = storage::PartitionFile::open_if_present(other_path);
  const std::uint64_t size = file.get_size();
  if (!other_file || other_file->get_size() != size) return false;
  for (std::uint64_t offset = 0; offset < size; offset += kBlockBytes) {
    const std::size_t block_size = std::min<std::uint64_t>(kBlockBytes, size - offset);
    if (file.read_at(offset, block_size) != other_file->read_at(offset, block_size)) return false;
  }
  return true;
}

// Returns false if the client deleted, replaced or truncated `source` after it was replayed.
bool is_source_intact(const adapters::Source& source) {
  const auto status = try_get_file_status(source.path);
  const bool is_append_only = source.path.ends_with(".jsonl");
  return status &&
         (!is_append_only || (status->inode == source.status.inode && status->size >= source.status.size));
}

// A fork and its parent have the same first timestamp, and copying the source files loses their creation
// order. Derive the order from the stored `inherited` events, so that shared history keeps its owner.
ingest::ForkDepths compute_fork_depths(const SessionIndex& sessions) {
  constexpr std::size_t kMaxDepth = 16;
  const auto hash_session = [](const SessionRef& session) {
    return storage::compute_session_hash(session.runtime, session.id);
  };
  ingest::ForkDepths depths;
  for (std::size_t iteration = 0; iteration < kMaxDepth; ++iteration) {
    for (const auto& [session, summary] : sessions) {
      for (const SessionRef& parent : summary.parent_sessions) {
        std::size_t& depth = depths[hash_session(session)];
        depth = std::max(depth, depths[hash_session(parent)] + 1);
      }
    }
  }
  return depths;
}

class Migration {
 public:
  Migration(storage::Writer& writer, const Settings& settings, const MigrationOptions& options)
      : writer_(writer),
        disk_(writer.get_disk()),
        options_(options),
        identity_(storage::LakeIdentity::load(writer.get_layout())),
        settings_(settings),
        sources_(options.home, settings),
        target_(writer.get_layout().get_path("staging/migration")),
        old_lake_{writer.get_layout(), writer.get_cursors(), storage::list_partitions(writer.get_layout())} {
    if (!identity_.needs_migration())
      previous_unavailable_names_ = read_unavailable_sources(old_lake_.layout);
    identity_.format_version = storage::kFormatVersion;
    identity_.record_machine_name();
    settings_.machine_name = identity_.get_machine_name(settings.machine_name);
    settings_.is_oko_export_enabled = false;  // Recovery generates the Oko files after the commit.
    old_lake_.sessions = scan_sessions(old_lake_.partitions);
  }

  std::optional<MigrationResult> run() {
    constexpr int kMaxAttemptCount = 5;
    assign_unmigrated_cursors();
    for (int attempt = 0; attempt < kMaxAttemptCount; ++attempt) {
      const bool is_complete = build_target();
      if (is_stopped()) {
        disk_.remove(target_.get_root());
        return std::nullopt;
      }
      if (!is_complete) continue;
      commit_target();
      propagator_.run(writer_);
      return result_;
    }
    disk_.remove(target_.get_root());
    throw storage::BusyError(
        tl::format("cannot migrate {}: sources changed or failed during each of {} attempts",
                   old_lake_.layout.get_root(), kMaxAttemptCount));
  }

 private:
  [[nodiscard]] bool is_stopped() const { return options_.stop_flag != nullptr && *options_.stop_flag; }

  // Includes sources known only from cursors, because this process may lack the environment variable that
  // locates them.
  [[nodiscard]] std::vector<adapters::Source> list_sources() const {
    std::vector<adapters::Source> sources = list_sources_and_segments(sources_).sources;
    std::set<std::string> listed_paths;
    for (const adapters::Source& source : sources) listed_paths.insert(source.path);
    std::map<std::string_view, std::string_view> runtimes_by_name;
    for (const storage::Partition& partition : old_lake_.partitions)
      runtimes_by_name.emplace(get_file_stem(partition.path), partition.runtime);
    old_lake_.cursors.for_each([&](const std::string& path, const storage::Cursor&) {
      const auto runtime = runtimes_by_name.find(ingest::get_partition_name(path));
      if (runtime == runtimes_by_name.end() || listed_paths.contains(path) || !try_get_file_status(path))
        return;
      for (const adapters::Adapter* adapter : adapters::get_adapters()) {
        // Skip unlisted hook logs: their records are delivered as Tama segments.
        if (adapter->runtime == runtime->second && adapter != &adapters::kHooks)
          sources.push_back({adapter, path, adapter->get_status(path).value_or(FileStatus{})});
      }
    });
    return sources;
  }

  // Gives each moved or rotated source the cursor of its old path, so that the migration reads it.
  void assign_unmigrated_cursors() {
    storage::CursorStore& cursors = writer_.get_cursors();
    const ingest::UnmigratedSources unmigrated_sources(cursors);
    if (unmigrated_sources.empty()) return;
    for (const adapters::Source& source : sources_.list_sources().sources) {
      if (auto cursor = unmigrated_sources.find_cursor(source.path, cursors))
        cursors.set(source.path, std::move(cursor));
    }
  }

  void find_unavailable_sources(std::span<const SourceGroup> groups) {
    unavailable_names_.clear();
    for (const storage::Partition& partition : old_lake_.partitions) {
      const std::string_view name = get_file_stem(partition.path);
      if (name.starts_with("part-") &&
          (!previous_unavailable_names_ || previous_unavailable_names_->contains(name)))
        unavailable_names_.emplace(name);
    }
    for (const SourceGroup& group : groups) {
      for (const adapters::Source& source : group.sources) {
        if (is_readable(source)) unavailable_names_.erase(ingest::get_partition_name(source.path));
      }
    }
  }

  // Returns false if the attempt was stopped, or if ingest did not store all rows classified as superseded.
  bool build_target() {
    if (exists(target_.get_root())) disk_.remove(target_.get_root());
    std::vector<SourceGroup> groups =
        group_sources(list_sources(), old_lake_.partitions, old_lake_.sessions, old_lake_.cursors);
    find_unavailable_sources(groups);
    std::vector<adapters::Source> deferred_sources;
    for (SourceGroup& group : groups) {
      if (group.partition_indexes.empty() && !options_.should_read_sources_without_rows)
        deferred_sources.append_range(std::exchange(group.sources, {}));
    }
    SupersededRows superseded = find_superseded_rows(old_lake_, groups, overrides_, settings_);
    if (is_stopped()) return false;
    identity_.save(disk_, target_);
    const RetainedRows retained =
        copy_retained_rows(disk_, old_lake_, superseded, target_, settings_, propagator_.get_registry());
    write_cursors(superseded.sources, deferred_sources, retained);
    write_ledger(superseded, retained);
    if (!ingest_sources(superseded) || is_stopped()) return false;

    storage::Catalog catalog(get_read_only_disk(), target_.get_catalog_directory());
    if (!catalog.store.load())
      throw Error(tl::format("the catalog in {} is corrupt", target_.get_catalog_directory()));
    renumber_threads(disk_, old_lake_, retained, target_, catalog);
    result_ = {superseded.sources.size(), retained.event_count};
    return true;
  }

  // Marks the cursor of each source whose rows are retained only because the source could not be read.
  [[nodiscard]] storage::Cursor convert_cursor(const std::string& path, storage::Cursor cursor,
                                               const std::set<std::string_view>& retained_names) const {
    using State = storage::Cursor::State;
    const std::string name = ingest::get_partition_name(path);
    if (cursor.state == State::complete && unavailable_names_.contains(name) &&
        retained_names.contains(name) && is_known_absent(path))
      cursor.state = State::unmigrated;
    if (cursor.state == State::unmigrated && overrides_.source_paths.contains(path)) {
      ingest::set_migration_error(
          cursor, path,
          ingest::mask_message(
              tl::format(
                  "cannot migrate source {}: it could not be ingested; repair or touch the file to try again",
                  path),
              settings_.masking));
    }
    return cursor;
  }

  void write_cursors(std::span<const adapters::Source> reread_sources,
                     std::span<const adapters::Source> deferred_sources, const RetainedRows& retained) {
    std::set<std::string_view> retained_names;
    for (const auto& [path, end_offset] : retained.end_offsets) retained_names.insert(get_file_stem(path));
    storage::CursorStore cursors(target_);
    old_lake_.cursors.for_each([&](const std::string& key, const storage::Cursor& cursor) {
      // Keep a legacy cursor that has retained rows: it prevents duplicates if the source reappears.
      const bool is_obsolete = cursor.state == storage::Cursor::State::unmigrated && is_known_absent(key) &&
                               !retained_names.contains(ingest::get_partition_name(key));
      // The new lake creates its own `ledger` entry when it writes a ledger.
      if (!is_obsolete && key != "ledger") cursors.set(key, convert_cursor(key, cursor, retained_names));
    });
    for (const adapters::Source& source : reread_sources) cursors.set(source.path, std::nullopt);
    for (const adapters::Source& source : deferred_sources) {
      const bool is_anonymous =
          cursors.find(storage::CursorStore::get_anonymous_key(source.path)).has_value();
      if (auto cursor = cursors.find(source.path); cursor && !is_anonymous) {
        cursor->state = storage::Cursor::State::pending;
        cursors.set(source.path, std::move(cursor));
      }
    }
    cursors.request_creation();
    cursors.freeze();
    cursors.save_frozen(disk_);
  }

  // An `adopted` record maps an event id to a legacy row. Keep it only if its session's legacy rows are
  // retained and none of its rows is superseded.
  void write_ledger(const SupersededRows& superseded, const RetainedRows& retained) {
    RowMasker masker(settings_.masking);
    std::string lines;
    storage::read_ledger(old_lake_.layout, [&](json::Value record, std::string_view line) {
      if (!record["adopted"]) {
        lines.append(line) += '\n';
      } else if (const SessionRef session = get_session_ref(record);
                 retained.legacy_sessions.contains(session) && !superseded.sessions.contains(session)) {
        lines.append(masker.mask_record(record).value_or(std::string(line))) += '\n';
      }
    });
    if (!lines.empty()) disk_.append(target_.get_ledger_path(), lines);
  }

  bool ingest_sources(const SupersededRows& superseded) {
    ingest::Ingestor ingestor(disk_, target_, settings_, sources_,
                              {.tama_mode = tama::Mode::store_only,
                               .stop_flag = options_.stop_flag,
                               .on_progress = options_.progress,
                               .fork_depths = compute_fork_depths(old_lake_.sessions)});
    std::vector<adapters::Source> transcripts;
    std::vector<std::string> segments;
    for (const adapters::Source& source : superseded.sources)
      is_segment(source) ? segments.push_back(source.path) : transcripts.push_back(source);
    const ingest::IngestReport report = ingestor.ingest_sources(std::move(transcripts), segments);
    ingestor.checkpoint();

    bool is_complete =
        report.failed_paths.empty() && std::ranges::all_of(superseded.sources, is_source_intact);
    overrides_.source_paths.insert_range(report.failed_paths);
    ingest::IgnoreFilter ignore_filter(settings_);
    ignore_filter.load(storage::CursorStore(target_));
    for (const SessionRef& session : superseded.sessions) {
      // Retain a session that was ignored after it was stored. Drop the sub-agent rows that format 1 stored
      // for a session that was always ignored.
      const StoredSessionSummary& root_session = find_root_session(old_lake_.sessions, session);
      if (ignore_filter.find_session_rule(session.id) && root_session.has_main_thread &&
          root_session.spawning_session_id.empty()) {
        overrides_.sessions.insert(session.id);
        is_complete = false;
      }
    }
    return retain_tombstoned_sessions() && is_complete;
  }

  // Ingest adds tombstones for the new events of a forgotten session, which also excludes them from its
  // forks. Retain each session that already stores such an event. Returns true if `overrides_` is unchanged.
  bool retain_tombstoned_sessions() {
    std::vector<Key> ids;
    storage::read_ledger(target_, [&](json::Value record, std::string_view) {
      if (const auto tombstone = storage::SessionTombstone::parse(record)) ids.append_range(tombstone->ids);
    });
    bool is_unchanged = true;
    for (const Key id : ids) {
      const auto thread = writer_.get_catalog().find_thread(
          writer_.get_catalog().events.get(id).value_or(storage::EventLocation{}).thread);
      if (thread && overrides_.sessions.emplace(thread->get_session_id()).second) is_unchanged = false;
    }
    return is_unchanged;
  }

  // Updates the path and digest of each output file in the commit records of Tama segments.
  void update_commit_records(std::span<const storage::Partition> partitions) {
    storage::CursorStore cursors(target_);
    for (const storage::Partition& partition : partitions) {
      if (tama::is_segment_output(partition.path))
        tama::set_output_digest(cursors, old_lake_.layout, partition.path,
                                tama::compute_output_digest(partition.path));
    }
    cursors.freeze();
    cursors.save_frozen(disk_);
  }

  void commit_target() {
    const storage::Layout& layout = old_lake_.layout;
    storage::RewriteTransaction rewrite(writer_);
    const auto move_to_staging = [&](const std::string& path) {
      const std::string staging_path = storage::RewriteTransaction::get_staging_path(
          layout, layout.get_path(target_.get_relative_path(path)));
      disk_.make_directories(std::string(get_parent_path(staging_path)));
      disk_.rename(path, staging_path);
    };
    std::set<std::string> changed_paths;
    for (const storage::Partition& partition : old_lake_.partitions) {
      if (storage::find_partition_version(target_.get_path(layout.get_relative_path(partition.path))))
        continue;
      rewrite.create_staging_file(partition.path).flush();
      changed_paths.emplace(layout.get_relative_path(partition.path));
    }
    const std::vector<storage::Partition> partitions = storage::list_partitions(target_);
    update_commit_records(partitions);
    for (const storage::Partition& partition : partitions) {
      const std::string_view relative_path = target_.get_relative_path(partition.path);
      if (have_equal_content(partition.path, layout.get_path(relative_path))) continue;
      changed_paths.emplace(relative_path);
      move_to_staging(partition.path);
    }

    storage::RewriteTransaction::CommitRecord commit_record{storage::RewriteTransaction::Kind::removes_text};
    for (const auto& [session, summary] : old_lake_.sessions) {
      if (model::is_conversation(session.runtime, session.id))
        commit_record.sessions.insert(storage::compute_session_key(session.runtime, session.id));
    }
    storage::LedgerLines change_record;
    change_record.add(storage::RewriteRecord{
        "migrate", result_.retained_event_count, {changed_paths.begin(), changed_paths.end()}});
    disk_.append(target_.get_ledger_path(), change_record.get_text());
    for (const std::string& path : {target_.get_ledger_path(), target_.get_cursors_path()})
      move_to_staging(path);
    storage::StagingFile staged_identity = rewrite.create_staging_file(storage::get_identity_path(layout));
    staged_identity.write(identity_.serialize());
    staged_identity.flush();
    stage_unavailable_sources(rewrite, layout, unavailable_names_);
    // No reader uses these files of format 0, and they contain source paths.
    for (const std::string& path :
         {layout.get_path("last-ingest.json"), oko::get_directory(layout) + "/export-cursors.json"})
      disk_.remove(path);
    rewrite.commit(commit_record);
  }

  storage::Writer& writer_;
  Disk& disk_;
  const MigrationOptions& options_;
  storage::LakeIdentity identity_;
  Settings settings_;
  const adapters::SourceLocator sources_;
  SecretPropagator propagator_{settings_, options_.home};
  const storage::Layout target_;
  PreMigrationLake old_lake_;
  RetentionOverrides overrides_;
  std::optional<PartitionNames> previous_unavailable_names_;  // Set only when a migration is repeated.
  PartitionNames unavailable_names_;
  MigrationResult result_;
};

}  // namespace

std::string MigrationResult::format_summary() const {
  return tl::format("migrated the lake to format {}: reingested {} and retained {}", storage::kFormatVersion,
                    term::format_count(reread_source_count, "source"),
                    term::format_count(retained_event_count, "other event"));
}

std::optional<MigrationResult> migrate_lake(Disk& disk, const storage::Layout& layout,
                                            const Settings& settings, const MigrationOptions& options) {
  const auto is_needed = [&] {
    return storage::LakeIdentity::load(layout).needs_migration() ||
           has_readable_unmigrated_source(layout, options.home, settings) ||
           (options.should_read_sources_without_rows &&
            has_readable_unavailable_source(layout, {options.home, settings}));
  };
  if (!exists(layout.get_cursors_path()) || !is_needed()) return std::nullopt;
  LockedLake lake(disk, layout, settings);
  // Another process, or the recovery of an interrupted migration, may have finished it.
  if (!is_needed()) return std::nullopt;
  if (!options.holds_stream_lock && !exists(storage::get_identity_path(layout)) &&
      storage::FileLock::is_held(layout, stream::kStreamLock)) {
    throw storage::BusyError(tl::format(
        "cannot migrate {} to format {} while a stream of an older release writes to it; restart the stream",
        layout.get_root(), storage::kFormatVersion));
  }
  return Migration(lake.writer, settings, options).run();
}

}  // namespace tl::operations
