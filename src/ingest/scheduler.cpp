#include "ingest/scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "base/parallel.hpp"

namespace tl::ingest {
namespace {

// Each worker runs the latest pipeline stage that has work, which minimizes the number of chunks in memory.
class StageScheduler {
 public:
  StageScheduler(PipelineStages& stages, std::size_t source_count, unsigned thread_count)
      : stages_(stages), source_count_(source_count), thread_count_(thread_count) {
    for (std::size_t slot = get_slot_count(thread_count); slot-- > 0;) free_slots_.push_back(slot);
  }

  void run_worker(unsigned worker) {
    Lock lock(mutex_);
    try {
      while (!has_failed_) {
        if (try_write(lock) || try_run_barrier(lock) || try_deduplicate(lock) || try_encode(lock, worker) ||
            try_read(lock, worker))
          continue;
        if (running_count_ == 0) break;
        state_changed_.wait(lock);
      }
    } catch (...) {
      if (!lock) lock.lock();
      has_failed_ = true;
      state_changed_.notify_all();
      throw;
    }
    state_changed_.notify_all();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct SourceQueue {
    std::size_t source_index;
    bool is_reading = false;
    bool is_exhausted = false;
    std::deque<std::size_t> read_slots;
  };

  struct PendingChunk {
    std::size_t slot;
    bool is_encoding = false;
    bool is_encoded = false;
  };

  // Runs `step` with `lock` released. `is_busy` is true meanwhile, which stops other workers from starting
  // the same work.
  void run_unlocked(Lock& lock, bool& is_busy, const auto& step) {
    is_busy = true;
    ++running_count_;
    state_changed_.notify_one();  // Another step may be ready for an idle worker.
    lock.unlock();
    step();
    lock.lock();
    --running_count_;
    is_busy = false;
  }

  bool try_write(Lock& lock) {
    if (is_writing_ || pending_chunks_.empty() || !pending_chunks_.front().is_encoded) return false;
    const std::size_t slot = pending_chunks_.front().slot;
    run_unlocked(lock, is_writing_, [&] { stages_.write_chunk(slot); });
    pending_chunks_.pop_front();
    free_slots_.push_back(slot);
    return true;
  }

  bool try_run_barrier(Lock& lock) {
    if (!is_barrier_requested_ || is_deduplicating_ || !pending_chunks_.empty()) return false;
    run_unlocked(lock, is_deduplicating_, [&] { stages_.run_barrier(); });
    is_barrier_requested_ = false;
    return true;
  }

  bool try_deduplicate(Lock& lock) {
    if (is_deduplicating_ || is_barrier_requested_ || source_queues_.empty() ||
        source_queues_.front().read_slots.empty() || stages_.should_stop()) {
      return false;
    }
    SourceQueue& queue = source_queues_.front();
    const std::size_t slot = queue.read_slots.front();
    queue.read_slots.pop_front();
    if (queue.is_exhausted && queue.read_slots.empty()) source_queues_.pop_front();
    bool needs_barrier = false;
    run_unlocked(lock, is_deduplicating_, [&] { needs_barrier = stages_.deduplicate_chunk(slot); });
    is_barrier_requested_ = needs_barrier;
    pending_chunks_.push_back({slot});
    return true;
  }

  bool try_encode(Lock& lock, unsigned worker) {
    const auto iterator = std::ranges::find_if(
        pending_chunks_, [](const PendingChunk& chunk) { return !chunk.is_encoding && !chunk.is_encoded; });
    if (iterator == pending_chunks_.end()) return false;
    PendingChunk& chunk = *iterator;
    run_unlocked(lock, chunk.is_encoding, [&] { stages_.encode_chunk(chunk.slot, worker); });
    chunk.is_encoded = true;
    return true;
  }

  bool try_read(Lock& lock, unsigned worker) {
    if (free_slots_.empty() || stages_.should_stop()) return false;
    const auto iterator = std::ranges::find_if(
        source_queues_, [](const SourceQueue& queue) { return !queue.is_reading && !queue.is_exhausted; });
    // Reserve slots for the first source, since only its chunks can be deduplicated next.
    if (iterator != source_queues_.begin() && free_slots_.size() <= thread_count_) return false;
    if (iterator == source_queues_.end() && next_source_index_ == source_count_) return false;
    SourceQueue& queue =
        iterator != source_queues_.end() ? *iterator : source_queues_.emplace_back(next_source_index_++);
    const std::size_t slot = free_slots_.back();
    free_slots_.pop_back();
    bool has_more = false;
    run_unlocked(lock, queue.is_reading,
                 [&] { has_more = stages_.read_chunk(queue.source_index, slot, worker); });
    queue.is_exhausted = !has_more;
    queue.read_slots.push_back(slot);
    return true;
  }

  PipelineStages& stages_;
  const std::size_t source_count_;
  const unsigned thread_count_;

  std::mutex mutex_;  // Guards the members below.
  std::condition_variable state_changed_;
  std::size_t next_source_index_ = 0;
  std::deque<SourceQueue> source_queues_;    // Sources that are started but not fully deduplicated.
  std::deque<PendingChunk> pending_chunks_;  // Chunks that are deduplicated but not written.
  std::vector<std::size_t> free_slots_;
  unsigned running_count_ = 0;
  bool is_deduplicating_ = false;
  bool is_writing_ = false;
  bool is_barrier_requested_ = false;
  bool has_failed_ = false;
};

}  // namespace

std::size_t get_slot_count(unsigned thread_count) { return 4 * static_cast<std::size_t>(thread_count); }

void run_stages(PipelineStages& stages, std::size_t source_count, unsigned thread_count) {
  StageScheduler scheduler(stages, source_count, thread_count);
  run_workers(thread_count, [&](unsigned worker) { scheduler.run_worker(worker); });
}

}  // namespace tl::ingest
