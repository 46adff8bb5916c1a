#include "integrations/oko/projection.hpp"

#include "base/path.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/oko/row.hpp"
#include "integrations/oko/session_file.hpp"
#include "model/stored_row.hpp"

namespace tl::oko {
namespace {

using storage::Catalog;
using storage::ProjectionState;
using storage::RowBuffer;
using storage::SessionKey;
using storage::Writer;

void project_row(std::string& out, std::string_view runtime, std::string_view iso_time,
                 const model::MaskedRow& row, std::string_view line) {
  const Uuid uuid =
      compute_uuid({runtime, row.session.get_view(), iso_time, model::get_type_name(row.type),
                    row.text.get_view(), row.tool.get_view(), row.model.get_view(), row.extra.get_text()});
  append_row(out, uuid, line);
}

void remove_file(Writer& writer, const std::string& path) {
  writer.get_disk().remove(path);
  writer.schedule_sync(path);
}

// Returns false, and writes nothing, if the size of `path` differs from the size in the catalog.
bool append_lines(Writer& writer, const std::string& path, SessionKey session, std::string_view lines,
                  const RowBuffer::RowRange& range, std::string_view partition_path) {
  ProjectionState state = writer.get_catalog().get_projection_state(session);
  if (get_file_status(path).value_or(FileStatus{}).size != state.size) return false;
  writer.schedule_sync(path);
  writer.get_disk().append(path, lines);
  state.size += lines.size();
  if (const std::uint64_t partition_hash = hash64(get_file_name(partition_path));
      std::exchange(state.last_source_hash, partition_hash) != partition_hash) {
    const bool is_in_order = range.is_subagent
                                 ? range.subagent_start > state.last_subagent_start
                                 : state.last_subagent_start == ProjectionState::kMainConversation;
    state.is_out_of_order |= is_in_order ? 0 : 1;
    state.last_subagent_start = range.subagent_start.value_or(state.last_subagent_start);
  }
  writer.get_catalog().set_projection_state(session, state);
  return true;
}

// Checkpoints before the Oko directory is recreated, because its absence is the only record that `clean` ran.
void record_cleaned_files(Writer& writer, const std::map<SessionKey, ProjectionState>& states,
                          const std::set<SessionKey>& stale_sessions) {
  bool is_changed = false;
  for (const auto& [session, state] : states) {
    if (stale_sessions.contains(session) || state.size == 0 || state.size == kCleanedSize) continue;
    writer.get_catalog().set_projection_state(session, {.size = kCleanedSize});
    is_changed = true;
  }
  if (is_changed) writer.checkpoint();
}

class OkoProjection final : public storage::Projection {
 public:
  explicit OkoProjection(Export oko_export) : is_enabled_(oko_export == Export::on) {}

  [[nodiscard]] RowBuffer::Projector get_projector() const override {
    return is_enabled_ ? project_row : nullptr;
  }

  void append(Writer& writer, const RowBuffer& rows, std::span<const std::string> partition_paths,
              storage::RowPosition position) const override {
    std::set<SessionKey> stale_sessions;
    for (std::size_t index = 0, start = 0; index < rows.get_ranges().size(); ++index) {
      const RowBuffer::RowRange& range = rows.get_ranges()[index];
      const std::string_view lines = rows.get_projected_lines().substr(start, range.projected_end - start);
      start = range.projected_end;
      if (!model::is_conversation(rows.get_runtime(), range.session)) continue;
      const SessionKey session = storage::compute_session_key(rows.get_runtime(), range.session);
      if (!is_enabled_) {
        writer.get_catalog().set_projection_state(session, {.size = Catalog::kStaleSize});
      } else if (position == storage::RowPosition::in_gap || stale_sessions.contains(session) ||
                 !append_lines(writer, get_file_path(writer.get_layout(), rows.get_runtime(), range.session),
                               session, lines, range, partition_paths[index])) {
        stale_sessions.insert(session);
      }
    }
    if (!stale_sessions.empty()) regenerate_files(writer, writer.find_partitions(stale_sessions));
  }

  void sort_files(Writer& writer) const override {
    if (!is_enabled_) return;
    std::set<SessionKey> sessions;
    for (const auto& [session, state] : writer.get_catalog().list_projection_states()) {
      if (state.is_out_of_order != 0) sessions.insert(session);
    }
    if (!sessions.empty()) regenerate_files(writer, writer.find_partitions(sessions));
  }

  void purge(Writer& writer, const std::set<SessionKey>& sessions) const override {
    for (const std::string& path : list_files(get_directory(writer.get_layout()))) {
      const auto session = parse_session_key(path);
      const bool will_not_be_regenerated = !is_enabled_ && session && sessions.contains(*session);
      if (will_not_be_regenerated || AtomicFile::is_staging_path(path)) remove_file(writer, path);
    }
    for (const std::string& path : list_copies(writer.get_layout())) remove_file(writer, path);
  }

  // A deleted file, as after `clean`, is not regenerated until its session gets new events.
  void reconcile(Writer& writer) const override {
    if (!is_enabled_) return;
    std::map<SessionKey, ProjectionState> states = writer.get_catalog().list_projection_states();
    std::set<SessionKey> stale_sessions;
    for (const auto& [session, state] : states) {
      // The failed sync may have included the sorted replacement of this file.
      if (state.size == Catalog::kStaleSize || (state.is_out_of_order != 0 && writer.is_after_failed_sync()))
        stale_sessions.insert(session);
    }
    const std::string directory = get_directory(writer.get_layout());
    if (!exists(directory)) record_cleaned_files(writer, states, stale_sessions);
    std::map<SessionKey, std::string> mismatched_paths;
    for (std::string& path : list_files(directory)) {
      const auto session = parse_session_key(path);
      if (AtomicFile::is_staging_path(path)) {
        writer.get_disk().remove(path);
      } else if (session && get_file_status(path).value_or(FileStatus{}).size != states[*session].size) {
        stale_sessions.insert(*session);
        mismatched_paths.emplace(*session, std::move(path));
      }
    }
    if (stale_sessions.empty()) return;
    for (const ProjectionResult& result : regenerate_files(writer, writer.find_partitions(stale_sessions))) {
      const auto entry = mismatched_paths.find(result.session);
      if (result.row_count == 0 && entry != mismatched_paths.end()) remove_file(writer, entry->second);
    }
  }

 private:
  const bool is_enabled_;
};

}  // namespace

const storage::Projection& get_projection(Export oko_export) {
  static const OkoProjection enabled_projection(Export::on);
  static const OkoProjection disabled_projection(Export::off);
  return oko_export == Export::on ? enabled_projection : disabled_projection;
}

const storage::Projection& get_projection(const Settings& settings) {
  return get_projection(settings.is_oko_export_enabled ? Export::on : Export::off);
}

}  // namespace tl::oko
