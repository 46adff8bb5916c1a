#include "ingest/task_order.hpp"

#include <tuple>

#include "base/parallel.hpp"
#include "ingest/prefetch.hpp"
#include "ingest/source_header.hpp"

namespace tl::ingest {
namespace {

constexpr std::size_t kPrefetchDistance = 32;
constexpr std::size_t kHeaderPrefetchBytes = 16 << 10;

struct TaskSortKey {
  bool is_retained = true;
  bool is_new = false;
  bool is_sidechain = false;
  Millis first_time = 0;
  bool is_fork = false;
  std::size_t fork_depth = 0;
  std::int64_t creation_time = 0;
  double mtime_ms = 0;
  std::size_t task_index = 0;

  friend auto operator<=>(const TaskSortKey&, const TaskSortKey&) = default;
};

}  // namespace

void sort_parents_first(std::vector<IngestTask>& tasks, storage::Catalog& catalog,
                        const ForkDepths& fork_depths) {
  if (tasks.size() < 2) return;
  std::vector<TaskSortKey> sort_keys(tasks.size());
  std::vector<std::size_t> new_task_indexes;
  for (std::size_t task_index = 0; task_index < tasks.size(); ++task_index) {
    sort_keys[task_index].task_index = task_index;
    if (!tasks[task_index].state) new_task_indexes.push_back(task_index);
  }
  std::vector<adapters::ReaderWorkspace> workspaces(new_task_indexes.empty() ? 0 : get_worker_count());
  std::vector<model::EventBatch> batches(workspaces.size());
  parallel_for(new_task_indexes.size(), [&](std::size_t index, unsigned worker) {
    if (const std::size_t prefetch_index = index + kPrefetchDistance;
        prefetch_index < new_task_indexes.size())
      prefetch_file(tasks[new_task_indexes[prefetch_index]].source.path, kHeaderPrefetchBytes);
    const adapters::Source& source = tasks[new_task_indexes[index]].source;
    TaskSortKey& sort_key = sort_keys[new_task_indexes[index]];
    sort_key.is_new = true;
    sort_key.creation_time = try_get_file_status(source.path) ? get_birth_time_ns(source.path) : 0;
    sort_key.mtime_ms = source.status.mtime_ms;
    const SourceHeader header = read_source_header(source, workspaces[worker], batches[worker]);
    sort_key.is_retained = !catalog.is_session_forgotten(source.adapter->runtime, header.session);
    sort_key.is_sidechain = header.is_sidechain;
    sort_key.is_fork = header.is_fork;
    if (const auto depth =
            fork_depths.find(storage::compute_session_hash(source.adapter->runtime, header.session));
        depth != fork_depths.end())
      sort_key.fork_depth = depth->second;
    sort_key.first_time = header.first_time;
  });
  std::ranges::sort(sort_keys);
  std::vector<IngestTask> sorted_tasks;
  sorted_tasks.reserve(tasks.size());
  for (const TaskSortKey& sort_key : sort_keys) sorted_tasks.push_back(std::move(tasks[sort_key.task_index]));
  tasks = std::move(sorted_tasks);
}

}  // namespace tl::ingest
