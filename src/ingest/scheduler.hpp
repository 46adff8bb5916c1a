#pragma once

#include <cstddef>

namespace tl::ingest {

/// The four stages that process a list of sources in chunks. A chunk occupies the same `slot` in every stage.
class PipelineStages {
 public:
  virtual ~PipelineStages() = default;

  /// Called sequentially within a source, and concurrently across sources. Returns false for a source's last
  /// chunk.
  virtual bool read_chunk(std::size_t source_index, std::size_t slot, unsigned worker) = 0;
  /// Called sequentially in source order, so that the result is independent of thread timing. Returns true to
  /// request `run_barrier`.
  virtual bool deduplicate_chunk(std::size_t slot) = 0;
  /// May be called concurrently for different slots.
  virtual void encode_chunk(std::size_t slot, unsigned worker) = 0;
  /// Called sequentially in source order.
  virtual void write_chunk(std::size_t slot) = 0;

  /// Called when every deduplicated chunk has been written, before the next chunk is deduplicated.
  virtual void run_barrier() = 0;
  /// Once true, the chunks that are already deduplicated are written and all others are discarded.
  [[nodiscard]] virtual bool should_stop() const = 0;
};

/// Returns the number of slots that `run_stages` uses with `thread_count` threads.
std::size_t get_slot_count(unsigned thread_count);

/// Runs on `thread_count` threads, including the caller's. An exception from a stage ends the run and is
/// rethrown.
void run_stages(PipelineStages& stages, std::size_t source_count, unsigned thread_count);

}  // namespace tl::ingest
