#pragma once

#include <cstddef>
#include <functional>

namespace tl {

/// Returns the thread count for parallel work: one per core, capped where the disk becomes the bottleneck.
unsigned get_worker_count();

/// Calls `task(worker_index)` on `worker_count` threads, including the calling one, and rethrows the first
/// exception.
void run_workers(unsigned worker_count, const std::function<void(unsigned)>& task);

/// Calls `task(index, worker_index)` for each index in `[0, count)`, with `worker_index <
/// get_worker_count()`. After an exception, no further task starts.
void parallel_for(std::size_t count, const std::function<void(std::size_t, unsigned)>& task);

}  // namespace tl
