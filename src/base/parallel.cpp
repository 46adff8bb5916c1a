#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace tl {

unsigned get_worker_count() {
  static const unsigned count = std::clamp(std::thread::hardware_concurrency(), 1U, 12U);
  return count;
}

void run_workers(unsigned worker_count, const std::function<void(unsigned)>& task) {
  std::vector<std::exception_ptr> exceptions(std::max(worker_count, 1U));
  const auto run_and_catch = [&](unsigned worker_index) {
    try {
      task(worker_index);
    } catch (...) {
      exceptions[worker_index] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned worker_index = 1; worker_index < worker_count; ++worker_index)
      threads.emplace_back(run_and_catch, worker_index);
    run_and_catch(0);
  }
  for (const std::exception_ptr& exception : exceptions) {
    if (exception) std::rethrow_exception(exception);
  }
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, unsigned)>& task) {
  std::atomic<std::size_t> next_index = 0;
  run_workers(std::min<std::size_t>(count, get_worker_count()), [&](unsigned worker_index) {
    try {
      for (std::size_t index = next_index++; index < count; index = next_index++) task(index, worker_index);
    } catch (...) {
      next_index = count;
      throw;
    }
  });
}

}  // namespace tl
