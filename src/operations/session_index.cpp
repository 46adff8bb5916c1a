#include "operations/session_index.hpp"

#include <mutex>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "storage/partition_file.hpp"

namespace tl::operations {
namespace {

void add_row_to_summary(const model::StoredRow& row, StoredSessionSummary& summary) {
  const std::string_view project = row.fields["project"].get_text();
  for (const std::string_view directory : {project, row.extra["cwd"].get_text()}) {
    if (!directory.empty() && !summary.directories.contains(directory))
      summary.directories.emplace(directory);
  }
  if (project.empty() && summary.project_digest.empty())
    summary.project_digest = row.extra["project_digest"].get_text();
  // Rows without `seq` rank first. Ties are broken by project path, so the result does not depend on thread
  // scheduling.
  const std::pair rank(!row.agent.empty(), row.seq.transform([](auto seq) { return seq + 1; }).value_or(0));
  if (!project.empty() && std::tie(rank, project) < std::tie(summary.project_rank, summary.project)) {
    summary.project_rank = rank;
    summary.project = project;
  }
  summary.has_main_thread = summary.has_main_thread || row.agent.empty();
  TimeSpan& span = row.is_legacy ? summary.legacy_time_span : summary.non_legacy_time_span;
  const Millis time = row.fields["ts"].get_time().value_or(0);
  span = {std::min(span.first, time), std::max(span.last, time)};
  const std::string_view parent = row.extra["parent_session_id"].get_text();
  if (parent.empty() || parent == row.session || !row.agent.empty()) return;
  if (row.extra["kind"].get_text() == "inherited") {
    summary.parent_sessions.insert(get_inherited_session(row));
  } else if (row.extra["sidechain"].is_true()) {
    summary.spawning_session_id = parent;
  }
}

}  // namespace

void for_each_stored_line(std::span<const storage::Partition> partitions,
                          const std::function<void(const PartitionLine&)>& visit) {
  std::vector<json::Parser> parsers(get_worker_count());
  parallel_for(partitions.size(), [&](std::size_t index, unsigned worker_index) {
    const auto visit_line = [&](std::string_view text, std::uint64_t offset) {
      visit({text, model::StoredRow::parse(parsers[worker_index], text), index, offset, worker_index});
    };
    if (const auto file = storage::PartitionFile::open_if_present(partitions[index].path))
      file->for_each_row(visit_line, 0, partitions[index].version.size);
  });
}

bool has_torn_row(const storage::Partition& partition) {
  const auto file = storage::PartitionFile::open_if_present(partition.path);
  return file && file->has_torn_row(partition.version.size);
}

std::optional<model::StoredRow> read_row_at(const std::string& partition_path, std::uint64_t offset,
                                            json::Parser& parser) {
  const auto file = storage::PartitionFile::open_if_present(partition_path);
  return file ? model::StoredRow::parse(parser, file->read_line_at(offset)) : std::nullopt;
}

SessionRef get_session_ref(json::Value record) {
  return {std::string(record["runtime"].get_text()), std::string(record["session_id"].get_text())};
}

SessionRef get_inherited_session(const model::StoredRow& row) {
  return {std::string(get_non_empty(row.extra["parent_runtime"].get_text(), row.runtime)),
          std::string(row.extra["parent_session_id"].get_text())};
}

const StoredSessionSummary& find_root_session(const SessionIndex& sessions, const SessionRef& session) {
  const StoredSessionSummary* summary = &sessions.at(session);
  // The `depth` limit terminates a parent cycle, which only a corrupt source can produce.
  for (std::size_t depth = 0; !summary->spawning_session_id.empty() && depth < sessions.size(); ++depth) {
    const auto parent = sessions.find({session.runtime, summary->spawning_session_id});
    if (parent == sessions.end()) break;
    summary = &parent->second;
  }
  return *summary;
}

SessionIndex scan_sessions(std::span<const storage::Partition> partitions) {
  SessionIndex sessions;
  std::mutex mutex;
  for_each_stored_line(partitions, [&](const PartitionLine& line) {
    if (!line.row) return;
    const SessionRef session = get_session_ref(*line.row);
    const std::scoped_lock lock(mutex);
    StoredSessionSummary& summary = sessions[session];
    summary.partition_indexes.insert(line.partition_index);
    add_row_to_summary(*line.row, summary);
  });
  return sessions;
}

std::vector<storage::Partition> select_partitions(
    std::span<const storage::Partition> partitions, const SessionIndex& sessions,
    const std::function<bool(const SessionRef&, const StoredSessionSummary&)>& is_selected) {
  std::set<std::size_t> selected_indexes;
  for (const auto& [session, summary] : sessions) {
    if (is_selected(session, summary))
      selected_indexes.insert(summary.partition_indexes.begin(), summary.partition_indexes.end());
  }
  std::vector<storage::Partition> selected_partitions;
  selected_partitions.reserve(selected_indexes.size());
  for (const std::size_t index : selected_indexes) selected_partitions.push_back(partitions[index]);
  return selected_partitions;
}

void add_dependent_sessions(const SessionIndex& sessions, std::set<SessionRef>& selected_sessions) {
  for (std::size_t previous_count = 0;
       std::exchange(previous_count, selected_sessions.size()) != selected_sessions.size();) {
    for (const auto& [session, summary] : sessions) {
      if (selected_sessions.contains({session.runtime, summary.spawning_session_id}))
        selected_sessions.insert(session);
    }
  }
  for (const SessionRef& session : std::vector(selected_sessions.begin(), selected_sessions.end()))
    selected_sessions.insert({"hooks", session.id});
}

}  // namespace tl::operations
