#include "ingest/orphans.hpp"

#include <map>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "ingest/source_header.hpp"

namespace tl::ingest {

std::vector<std::string> defer_orphans(std::vector<IngestTask>& tasks, const storage::CursorStore& cursors,
                                       storage::Catalog& catalog, const IgnoreFilter& ignore_filter) {
  constexpr Millis kParentTimeout = 300 * kSecond;
  if (!ignore_filter.has_rules() && !catalog.has_tombstone(storage::get_any_project_hash())) return {};

  std::set<Key> incoming_sessions;
  std::map<std::string, SourceHeader> orphans;
  std::map<std::string, std::string_view> runtimes;
  adapters::ReaderWorkspace workspace;
  model::EventBatch batch;
  for (const IngestTask& task : tasks) {
    const std::string& path = task.source.path;
    if (cursors.find(path).value_or(storage::Cursor{}).offset > 0) continue;
    SourceHeader header = read_source_header(task.source, workspace, batch);
    // Copying can preserve mtime, so use ctime (in nanoseconds) as the file's arrival time.
    if (header.is_sidechain && try_get_file_status(path) &&
        now() - get_change_time_ns(path) / 1'000'000 < kParentTimeout) {
      orphans.emplace(path, std::move(header));
      runtimes.emplace(path, task.source.adapter->runtime);
    } else if (header.first_time != kMaxTime) {
      incoming_sessions.insert(storage::compute_session_hash(task.source.adapter->runtime, header.session));
    }
  }

  const auto has_known_parent = [&](const auto& orphan) {
    const auto& [path, header] = orphan;
    const std::string_view runtime = runtimes.at(path);
    const std::string_view parent = get_non_empty(header.spawning_session, header.session);
    const bool is_known = incoming_sessions.contains(storage::compute_session_hash(runtime, parent)) ||
                          catalog.find_thread(storage::compute_thread_key(runtime, parent, "")) ||
                          catalog.is_session_forgotten(runtime, parent) ||
                          ignore_filter.find_session_rule(parent);
    if (is_known) incoming_sessions.insert(storage::compute_session_hash(runtime, header.session));
    return is_known;
  };
  // Repeat until nothing changes, since a parent can itself be a sub-agent.
  while (std::erase_if(orphans, has_known_parent) > 0) {
  }
  std::erase_if(tasks, [&](const IngestTask& task) { return orphans.contains(task.source.path); });
  return {std::from_range, std::views::keys(orphans)};
}

}  // namespace tl::ingest
