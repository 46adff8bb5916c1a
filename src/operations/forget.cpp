#include "operations/forget.hpp"

#include <mutex>
#include <ranges>

#include "adapters/registry.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/symlinks.hpp"
#include "ingest/pipeline.hpp"
#include "operations/migrate/legacy_fork_copies.hpp"
#include "operations/project_matcher.hpp"
#include "operations/propagate_secrets.hpp"
#include "query/scan.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/identity.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition.hpp"

namespace tl::operations {
namespace {

bool has_tombstone(const storage::Layout& layout, const ForgetTarget& target) {
  storage::Catalog catalog(get_read_only_disk(), "");
  storage::read_ledger(layout, [&](json::Value record, std::string_view) {
    if (!record["adopted"]) storage::apply_ledger_line(record, catalog);
  });
  return catalog.is_project_forgotten(target.project) ||
         (!target.project.empty() && catalog.is_project_forgotten(resolve_symlinks(target.project))) ||
         std::ranges::any_of(adapters::get_runtime_names(), [&](std::string_view runtime) {
           return is_one_of(target.runtime, {"", runtime}) &&
                  catalog.is_session_forgotten(runtime, target.session);
         });
}

class ForgetOperation {
 public:
  ForgetOperation(LakeEditor& editor, const storage::Layout& layout)
      : editor_(editor),
        layout_(layout),
        partitions_(storage::list_partitions_and_copies(layout)),
        session_index_(scan_sessions(partitions_)) {}

  void select_session(const ForgetTarget& target) {
    // A session that already has a tombstone can still have rows, but only in a conflict copy of a partition.
    for (const auto& [session, summary] : session_index_) {
      if (session.id == target.session && is_one_of(target.runtime, {"", session.runtime}) &&
          has_tombstone(layout_, target)) {
        selected_sessions_.insert(session);
      }
    }
    if (selected_sessions_.empty())
      selected_sessions_.insert(
          query::resolve_session(query::IndexSnapshot(layout_), target.session, target.runtime));
  }

  void select_project(const std::string& path, const Settings& settings) {
    project_.emplace(path, session_index_, settings);
    bool has_match = false;
    for (const auto& [session, summary] : session_index_) {
      const StoredSessionSummary& root_session = find_root_session(session_index_, session);
      const bool is_member =
          project_->contains(root_session.project) || project_->contains_digest(root_session.project_digest);
      if (!is_member && !has_directory_in_project(summary)) continue;
      has_match = true;
      // A hook decision records its working directory, which can differ from the project of its session.
      if (!model::is_conversation(session.runtime, session.id)) continue;
      if (is_member) {
        selected_sessions_.insert(session);
      } else {
        editor_.get_report().notes.push_back(
            tl::format("{} is retained: it ran in {}, but belongs to project {}", session.id, path,
                       root_session.project));
      }
    }
    if (!has_match) {
      throw query::UnknownSessionError(tl::format(
          "no session started in {} or below it; 'transcript-lake sessions' lists their projects", path));
    }
  }

  void run() {
    add_dependent_sessions(session_index_, selected_sessions_);
    report_shared_history();
    report_quoting_sessions();
    const auto is_affected = [&](const SessionRef& session, const StoredSessionSummary& summary) {
      return selected_sessions_.contains(session) || has_directory_in_project(summary);
    };
    editor_.edit_partitions(select_partitions(partitions_, session_index_, is_affected),
                            [&](const PartitionLine& line) { return edit_line(line); });
    report_fork_copies();
    editor_.edit_ledger([&](json::Value record, std::string_view) {
      const auto id = Key::from_hex(record["adopted"].get_text());
      if (!id || !selected_sessions_.contains(get_session_ref(record))) return LakeEditor::Replacement();
      removed_event_ids_[get_session_ref(record)].push_back(*id);
      return LakeEditor::Replacement("");
    });
    editor_.edit_labels([&](json::Value record, std::string_view line) {
      return (record ? selected_sessions_.contains(get_session_ref(record))
                     : contains_selected_session_id(line))
                 ? LakeEditor::Replacement("")
                 : std::nullopt;
    });
    if (storage::Writer* const writer = editor_.get_writer()) anonymize_cursors(writer->get_cursors());
    editor_.commit("forget", build_tombstones());
  }

 private:
  [[nodiscard]] bool is_in_project(std::string_view project) const {
    return project_ && project_->contains(project);
  }

  [[nodiscard]] bool has_directory_in_project(const StoredSessionSummary& summary) const {
    return std::ranges::any_of(summary.directories,
                               [&](const std::string& path) { return is_in_project(path); });
  }

  // Cursors are keyed by source path, which reveals the project and often the session id.
  void anonymize_cursors(storage::CursorStore& cursors) const {
    std::map<std::string_view, bool> is_partition_removed;  // By partition name.
    for (const auto& [session, summary] : session_index_) {
      for (const std::size_t index : summary.partition_indexes)
        is_partition_removed.try_emplace(get_file_stem(partitions_[index].path), true).first->second &=
            selected_sessions_.contains(session);
    }
    std::vector<std::pair<std::string, storage::Cursor>> selected_cursors;
    cursors.for_each([&](const std::string& path, const storage::Cursor& cursor) {
      if (!path.starts_with('/')) return;
      const auto entry = is_partition_removed.find(ingest::get_partition_name(path));
      if (entry != is_partition_removed.end() ? entry->second
                                              : project_ && project_->matches_source_path(path))
        selected_cursors.emplace_back(path, cursor);
    });
    for (auto& [path, cursor] : selected_cursors) cursors.set_anonymous(path, std::move(cursor));
  }

  // Substring match for a malformed line, which cannot be parsed but may still contain transcript text.
  [[nodiscard]] bool contains_selected_session_id(std::string_view line) const {
    return std::ranges::any_of(selected_sessions_, [&](const SessionRef& session) {
      return line.contains(json::quote_string(session.id));
    });
  }

  void report_shared_history() {
    for (const auto& [session, summary] : session_index_) {
      for (const SessionRef& parent_session : summary.parent_sessions) {
        const std::string& parent_id = parent_session.id;
        if (!session_index_.contains(parent_session) ||
            selected_sessions_.contains(parent_session) == selected_sessions_.contains(session))
          continue;
        editor_.get_report().notes.push_back(
            selected_sessions_.contains(session)
                ? tl::format("the history that {0} shares with {1} is stored under {1} and is retained",
                             session.id, parent_id)
                : tl::format("{} is retained, without the history that it shares with {}", session.id,
                             parent_id));
      }
    }
  }

  // A session that queried the lake through MCP or `--json` stores the returned text in its own tool results.
  void report_quoting_sessions() {
    constexpr std::string_view kSessionIdKey = R"("session_id":)";
    std::set<std::string_view> session_ids;
    for (const SessionRef& session : selected_sessions_) session_ids.insert(session.id);
    std::set<SessionRef> quoting_sessions;
    const query::EventQuery query{.text_pattern = query::SearchPattern::from_literal(kSessionIdKey),
                                  .event_type = "tool_result"};
    query::scan_rows(query::IndexSnapshot(layout_), query, [&](model::EventRow&& row) {
      for (const auto part :
           std::views::split(std::string_view(row.text), kSessionIdKey) | std::views::drop(1)) {
        const std::string_view value = trim(std::string_view(part));
        if (value.starts_with('"') && session_ids.contains(value.substr(1, value.find('"', 1) - 1)))
          quoting_sessions.insert({row.runtime, row.session_id});
      }
      return query::kNoTimeBound;
    });
    for (const SessionRef& quoting_session : quoting_sessions) {
      if (selected_sessions_.contains(quoting_session)) continue;
      editor_.get_report().notes.push_back(tl::format(
          "{} has read these events from the lake and may quote them; forget it too to remove the quotes",
          quoting_session.id));
    }
  }

  void report_fork_copies() {
    for (const auto& [session, count] :
         legacy_fork_copies_.count_copies(partitions_, session_index_, selected_sessions_)) {
      editor_.get_report().notes.push_back(tl::format(
          "{} has its own copy of {} of these events; forget it too to remove them", session.id, count));
    }
  }

  LakeEditor::Replacement edit_line(const PartitionLine& line) {
    if (!line.row)
      return contains_selected_session_id(line.text) ? LakeEditor::Replacement("") : std::nullopt;
    const SessionRef session = get_session_ref(*line.row);
    const bool is_selected = selected_sessions_.contains(session);
    if (!is_selected &&
        (line.row->is_conversation() || !is_in_project(line.row->fields["project"].get_text())))
      return std::nullopt;
    const std::scoped_lock lock(mutex_);
    legacy_fork_copies_.add_removed_row(*line.row);
    if (line.row->id)
      removed_event_ids_[is_selected ? session : SessionRef{session.runtime}].push_back(*line.row->id);
    return "";
  }

  storage::LedgerLines build_tombstones() {
    storage::LedgerLines lines;
    if (project_) project_->add_tombstones(lines);
    for (const SessionRef& session : selected_sessions_) removed_event_ids_[session];
    for (auto& [session, event_ids] : removed_event_ids_)
      lines.add(storage::SessionTombstone{storage::compute_session_hash(session.runtime, session.id),
                                          std::move(event_ids)});
    return lines;
  }

  LakeEditor& editor_;
  const storage::Layout& layout_;
  const std::vector<storage::Partition> partitions_;
  const SessionIndex session_index_;
  std::optional<ProjectMatcher> project_;
  std::set<SessionRef> selected_sessions_;

  std::mutex mutex_;  // Guards the members below.
  LegacyForkCopies legacy_fork_copies_;
  std::map<SessionRef, std::vector<Key>> removed_event_ids_;
};

}  // namespace

EditReport forget_target(Disk& disk, const storage::Layout& layout, const Settings& settings,
                         const ForgetTarget& target, EditMode mode) {
  const bool was_interrupted = mode == EditMode::apply && storage::RewriteTransaction::is_pending(layout);
  if (mode == EditMode::apply) prepare_lake(disk, layout, settings);
  LakeEditor editor(disk, layout, settings, mode);
  editor.get_report().has_completed_pending_rewrite = was_interrupted;
  ForgetOperation operation(editor, layout);
  try {
    target.project.empty() ? operation.select_session(target)
                           : operation.select_project(target.project, settings);
  } catch (const query::UnknownSessionError& error) {
    if (has_tombstone(layout, target)) return editor.get_report();
    if (!was_interrupted) throw;
    throw query::UnknownSessionError(
        tl::format("finished a change that had been interrupted; {}", error.what()));
  }
  operation.run();
  if (storage::Writer* writer = editor.get_writer()) SecretPropagator(settings).run(*writer);
  return editor.get_report();
}

void copy_tombstones(Disk& disk, const storage::Layout& source, const storage::Layout& destination,
                     const Settings& settings) {
  storage::require_ledger(source);
  const storage::LedgerLines tombstones = storage::read_tombstones(source);
  storage::LakeIdentity identity = storage::LakeIdentity::load(source);
  identity.format_version = storage::kFormatVersion;
  identity.origin_hash.clear();
  identity.source_roots.clear();
  const LockedLake lake(disk, destination, settings);
  identity.save(disk, destination);
  if (!tombstones.get_text().empty())
    write_atomically(disk, destination.get_ledger_path(), tombstones.get_text());
}

}  // namespace tl::operations
