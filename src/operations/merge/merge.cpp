#include "operations/merge/merge.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "ingest/ignore_filter.hpp"
#include "ingest/tombstone_filter.hpp"
#include "integrations/tama/commit_record.hpp"
#include "operations/locked_lake.hpp"
#include "operations/merge/row_filter.hpp"
#include "operations/migrate/migrate.hpp"
#include "operations/propagate_secrets.hpp"
#include "storage/identity.hpp"
#include "storage/labels.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition_file.hpp"
#include "storage/resolutions.hpp"
#include "storage/rewrite.hpp"

namespace tl::operations {
namespace {

void validate_source_lake(const storage::Layout& layout, const storage::Layout& source_layout) {
  if (!is_directory(source_layout.get_events_directory()) && !exists(source_layout.get_cursors_path()))
    throw Error(
        tl::format("{} is not a lake: it has neither events nor cursors.json", source_layout.get_root()));
  if (get_file_status(source_layout.get_root()) == get_file_status(layout.get_root()))
    throw Error(tl::format("cannot merge lake {} into itself", source_layout.get_root()));
  storage::require_supported_format(source_layout);
  if (storage::RewriteTransaction::is_pending(source_layout)) {
    throw Error(
        tl::format("a forget, remask or merge in {0} has not finished; 'transcript-lake --data-dir {0} "
                   "rebuild-oko' finishes it",
                   source_layout.get_root()));
  }
  storage::require_ledger(source_layout);
}

// Excludes `value` and `note`, which may be masked in only one of the lakes.
Key compute_label_key(json::Value label) {
  return Key::from_parts({label["ts"].get_text(), label["runtime"].get_text(), label["session_id"].get_text(),
                          label["aspect"].get_text()});
}

class MergeOperation {
 public:
  MergeOperation(storage::Writer& writer, const storage::Layout& source_layout, const Settings& settings)
      : writer_(writer),
        layout_(writer.get_layout()),
        source_layout_(source_layout),
        settings_(settings),
        destination_partitions_(storage::list_partitions(layout_)),
        source_partitions_(storage::list_partitions(source_layout)),
        destination_sessions_(scan_sessions(destination_partitions_)),
        source_sessions_(scan_sessions(source_partitions_)),
        duplicate_matcher_(destination_partitions_, destination_sessions_, source_sessions_),
        row_filter_(writer.get_catalog(), duplicate_matcher_, settings.masking, result_),
        tombstone_filter_(settings.masking),
        ignore_filter_(settings),
        rewrite_(writer) {}

  MergeResult run(const ProgressCallback& progress) {
    collect_excluded_sessions();
    import_source_ledger();
    for (std::size_t completed_count = 0; const storage::Partition& partition : source_partitions_) {
      add_partition(partition);
      if (progress) progress(++completed_count, source_partitions_.size());
    }
    for (auto& [session, ids] : new_tombstone_ids_)
      new_ledger_records_.add(storage::SessionTombstone{session, std::move(ids)});
    if (!new_ledger_records_.get_text().empty())
      append_staged_lines(staged_ledger_, layout_.get_ledger_path(), new_ledger_records_.get_text());
    if (staged_ledger_) staged_ledger_->flush();
    if (result_.added_event_count > 0 || staged_ledger_) {
      import_unmigrated_cursors();
      request_migration();
      rewrite_.commit({storage::RewriteTransaction::Kind::only_appends});
    }
    add_labels();
    add_resolutions();
    return result_;
  }

 private:
  void report_input_error(const std::string& path, std::uint64_t line_number, std::string_view message) {
    result_.input_errors.push_back(tl::format("{}:{}: {}", path, line_number, message));
  }

  void append_staged_lines(std::optional<storage::StagingFile>& staging_file, const std::string& path,
                           std::string_view lines) {
    if (!staging_file) {
      staging_file.emplace(rewrite_.create_staging_file(path));
      // Two source partitions can map to one destination partition, so the staging file may already exist.
      const bool is_already_staged = exists(storage::RewriteTransaction::get_staging_path(layout_, path));
      if (const auto existing_file = storage::PartitionFile::open_if_present(path);
          existing_file && !is_already_staged)
        staging_file->copy_prefix(*existing_file, existing_file->get_size());
    }
    staging_file->write(lines);
  }

  bool is_project_excluded(std::string_view project, std::string_view digest) {
    return ignore_filter_.find_project_rule(project, digest) ||
           tombstone_filter_.is_project_forgotten(project) ||
           (!digest.empty() && writer_.get_catalog().has_tombstone(storage::hash_project_digest(digest)));
  }

  // Use the root session's project, because older formats store a sub-agent's working directory in `project`.
  bool is_row_excluded(const model::StoredRow& row, const SessionRef& session) {
    if (!row.is_conversation()) return is_project_excluded(row.fields["project"].get_text(), {});
    const StoredSessionSummary& root_session = find_root_session(source_sessions_, session);
    return is_project_excluded(root_session.project, root_session.project_digest);
  }

  void collect_excluded_sessions() {
    for (const auto& [session, summary] : source_sessions_) {
      tombstone_filter_.set_catalog(writer_.get_catalog(), session.runtime);
      const StoredSessionSummary& root_session = find_root_session(source_sessions_, session);
      const bool has_excluded_project =
          model::is_conversation(session.runtime, session.id) && !destination_sessions_.contains(session) &&
          is_project_excluded(root_session.project, root_session.project_digest);
      if (has_excluded_project || tombstone_filter_.find_session_tombstone(session.id) ||
          tombstone_filter_.find_session_tombstone(summary.spawning_session_id))
        excluded_sessions_.insert(session);
    }
    add_dependent_sessions(source_sessions_, excluded_sessions_);
  }

  bool is_session_excluded(const SessionRef& session) {
    tombstone_filter_.set_catalog(writer_.get_catalog(), session.runtime);
    return excluded_sessions_.contains(session) || tombstone_filter_.find_session_tombstone(session.id);
  }

  // Adds `id` to the tombstone of `session`, so that an event that only the source lake has cannot be
  // ingested later from a fork.
  void add_event_tombstone(const SessionRef& session, Key id) {
    tombstone_filter_.set_catalog(writer_.get_catalog(), session.runtime);
    const auto hash = tombstone_filter_.find_session_tombstone(session.id);
    if (hash && !writer_.get_catalog().events.get(id)) new_tombstone_ids_[*hash].push_back(id);
  }

  // Imports the source's `adopted` records and tombstones. Skips the tombstones of sessions in the
  // destination, because a merge never removes rows.
  void import_source_ledger() {
    std::set<Key> destination_session_hashes, conflicting_session_hashes;
    for (const auto& [session, summary] : destination_sessions_) {
      destination_session_hashes.insert({storage::compute_session_hash(session.runtime, session.id),
                                         storage::compute_session_hash("hooks", session.id)});
    }
    std::uint64_t line_number = 0;
    storage::read_ledger(source_layout_, [&](json::Value record, std::string_view) {
      ++line_number;
      if (!record.is_object())
        return report_input_error(source_layout_.get_ledger_path(), line_number, "not a JSON object");
      if (const auto id = Key::from_hex(record["adopted"].get_text())) {
        if (is_session_excluded(get_session_ref(record)))
          return add_event_tombstone(get_session_ref(record), *id);
        if (const auto line = row_filter_.filter_adopted_record(record, *id))
          append_staged_lines(staged_ledger_, layout_.get_ledger_path(), *line + '\n');
      } else if (auto tombstone = storage::SessionTombstone::parse(record)) {
        if (destination_session_hashes.contains(tombstone->session)) {
          if (!tombstone->ids.empty()) conflicting_session_hashes.insert(tombstone->session);
          return;
        }
        std::erase_if(tombstone->ids,
                      [&](Key event_id) { return writer_.get_catalog().events.get(event_id).has_value(); });
        if (!tombstone->ids.empty() || !writer_.get_catalog().has_tombstone(tombstone->session))
          new_ledger_records_.add(*tombstone);
      }
    });
    result_.source_tombstone_count = conflicting_session_hashes.size();
  }

  // A segment partition is immutable, so rows for an existing one are redirected to a `part-` file.
  [[nodiscard]] std::string get_destination_path(const storage::Partition& partition) const {
    std::string path = layout_.get_path(source_layout_.get_relative_path(partition.path));
    if (!tama::is_segment_output(path) || !exists(path)) return path;
    return join_path(get_parent_path(path),
                     tl::format("part-{}.ndjson", to_hex(sha256(get_file_stem(path))).substr(0, 12)));
  }

  void add_partition(const storage::Partition& partition) {
    const std::string destination_path = get_destination_path(partition);
    std::optional<storage::StagingFile> staging_file;
    std::uint64_t line_number = 0;
    SessionRef session;
    bool is_excluded = false;
    for_each_stored_line({&partition, 1}, [&](const PartitionLine& line) {
      ++line_number;
      if (!line.row || !line.row->fields["event_type"].is_string()) {
        if (!trim(line.text).empty()) report_input_error(partition.path, line_number, "not an event");
        return;
      }
      const model::StoredRow& row = *line.row;
      if (row.session != session.id || row.runtime != session.runtime)
        is_excluded = is_session_excluded(session = get_session_ref(row));
      const auto catalog_entry = row.id ? writer_.get_catalog().events.get(*row.id) : std::nullopt;
      if (is_excluded || (catalog_entry && catalog_entry->thread == 0) || is_row_excluded(row, session)) {
        ++result_.excluded_event_count;
        if (row.id && !catalog_entry) add_event_tombstone(session, *row.id);
      } else if (const auto merged_line = row_filter_.filter_row(row, trim(line.text))) {
        append_staged_lines(staging_file, destination_path, *merged_line + '\n');
      }
    });
    if (staging_file) staging_file->flush();
    if (has_torn_row(partition) && !storage::FileLock::is_held(source_layout_, "writer"))
      report_input_error(partition.path, line_number + 1, "truncated line");
  }

  // Lowers the destination's format version to the source's, so that the merged rows are migrated by
  // `merge_lake` or, if it is interrupted, by the next writer.
  void request_migration() {
    const storage::LakeIdentity source_identity = storage::LakeIdentity::load(source_layout_);
    if (result_.added_event_count == 0 || !source_identity.needs_migration()) return;
    storage::LakeIdentity identity = storage::LakeIdentity::load(layout_);
    identity.format_version = source_identity.format_version;
    storage::StagingFile staging_file = rewrite_.create_staging_file(storage::get_identity_path(layout_));
    staging_file.write(identity.serialize());
    staging_file.flush();
  }

  // Imports the `unmigrated` cursors of sources that exist on this machine, so that ingest does not duplicate
  // the merged legacy rows.
  void import_unmigrated_cursors() {
    using State = storage::Cursor::State;
    if (std::ranges::all_of(source_sessions_,
                            [](const auto& session) { return session.second.legacy_time_span.empty(); }))
      return;
    try {
      storage::CursorStore(source_layout_)
          .for_each([&](const std::string& path, const storage::Cursor& cursor) {
            const auto destination_cursor = writer_.get_cursors().find(path);
            if (cursor.state == State::unmigrated && try_get_file_status(path) &&
                (!destination_cursor || destination_cursor->state == State::history))
              writer_.get_cursors().set(path, cursor);
          });
    } catch (const IoError&) {
      throw;
    } catch (const Error&) {
      report_input_error(source_layout_.get_cursors_path(), 1, "malformed cursors file");
    }
  }

  void for_each_label(const storage::Layout& label_layout, const std::function<void(json::Value)>& visit) {
    storage::get_label_log(label_layout)
        .for_each_record([&](json::Value label, const std::string& path, std::uint64_t line_number) {
          if (label["session_id"].is_string()) {
            visit(label);
          } else if (&label_layout == &source_layout_) {
            report_input_error(path, line_number, "not a label");
          }
        });
  }

  void add_resolutions() {
    const auto [added_count, input_errors] =
        storage::import_resolutions(writer_.get_disk(), source_layout_, layout_);
    result_.added_resolution_count = added_count;
    result_.input_errors.append_range(input_errors);
  }

  void add_labels() {
    KeyMap<std::int64_t> existing_label_counts;
    for_each_label(layout_, [&](json::Value label) { ++existing_label_counts[compute_label_key(label)]; });
    RowMasker masker(settings_.masking);
    json::Parser parser;
    std::string lines;
    for_each_label(source_layout_, [&](json::Value label) {
      const std::string line = masker.mask_record_if_user_rule_matches(label).value_or(label.serialize());
      if (is_session_excluded(get_session_ref(label)) ||
          existing_label_counts[compute_label_key(parser.parse(line))]-- > 0)
        return;
      lines.append(line) += '\n';
      ++result_.added_label_count;
    });
    if (!lines.empty()) storage::append_label_lines(writer_.get_disk(), layout_, lines);
  }

  storage::Writer& writer_;
  const storage::Layout& layout_;
  const storage::Layout& source_layout_;
  const Settings& settings_;
  MergeResult result_;
  const std::vector<storage::Partition> destination_partitions_, source_partitions_;
  const SessionIndex destination_sessions_, source_sessions_;
  LegacyDuplicateMatcher duplicate_matcher_;
  MergeFilter row_filter_;
  ingest::TombstoneFilter tombstone_filter_;
  ingest::IgnoreFilter ignore_filter_;
  std::set<SessionRef> excluded_sessions_;
  std::map<Key, std::vector<Key>> new_tombstone_ids_;

  storage::RewriteTransaction rewrite_;
  std::optional<storage::StagingFile> staged_ledger_;
  storage::LedgerLines new_ledger_records_;
};

}  // namespace

MergeResult merge_lake(Disk& disk, const storage::Layout& layout, const storage::Layout& source_layout,
                       const Settings& settings, const ProgressCallback& progress) {
  validate_source_lake(layout, source_layout);
  prepare_lake(disk, layout, settings);
  const MergeResult result = [&] {
    LockedLake lake(disk, layout, settings);
    lake.writer.get_cursors().require_file_if_lake_has_events();
    const MergeResult merge_result = MergeOperation(lake.writer, source_layout, settings).run(progress);
    SecretPropagator(settings).run(lake.writer);
    return merge_result;
  }();
  migrate_lake(disk, layout, settings);
  return result;
}

}  // namespace tl::operations
