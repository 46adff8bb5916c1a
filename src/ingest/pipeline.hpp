#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "base/progress_callback.hpp"
#include "ingest/deduplicator.hpp"
#include "ingest/report.hpp"
#include "ingest/row_encoder.hpp"
#include "ingest/scheduler.hpp"
#include "ingest/source_state.hpp"
#include "storage/writer.hpp"

namespace tl::ingest {

/// How long a source must be unmodified before its incomplete tail is treated as final.
inline constexpr Millis kIdleTimeout = 2 * kSecond;

/// Returns the partition file name for `source_key`, which is the path of a single-session source.
std::string get_partition_name(std::string_view source_key);
/// Returns the name of the partition files that store `session` of `source`.
std::string get_session_partition_name(const adapters::Source& source, std::string_view session);

/// False for a database or a log, whose path does not identify any of its sessions.
bool has_one_session(const adapters::Source& source);

struct PipelineOptions {
  /// Whether the sources will not be read again, so that an incomplete tail is treated as final immediately.
  bool is_final_read = true;
  /// Polled during a run. Once it is true, the run ends early and leaves the lake consistent.
  const std::atomic<bool>* stop_flag = nullptr;
  ProgressCallback on_progress;
  /// Receives the state of each source that was read to its end.
  std::function<void(const IngestTask&)> on_source_read;
};

/// Ingests sources: parses, deduplicates, masks and appends their events, and updates their cursors.
class Pipeline final : private PipelineStages {
 public:
  Pipeline(storage::Writer& writer, SecretRegistry& secrets, const Settings& settings,
           PipelineOptions options);
  ~Pipeline() override;

  /// An unreadable source is added to `report` and does not block the others. A write failure throws.
  void run(std::vector<IngestTask> tasks, IngestReport& report);
  IgnoreFilter& get_ignore_filter() { return deduplicator_.get_ignore_filter(); }
  /// Frees buffers, which the next run allocates again.
  void release_memory();

 private:
  struct Worker {
    Worker(const Settings& settings, const SecretRegistry& secrets) : encoder(settings, secrets) {}
    adapters::ReaderWorkspace workspace;
    RowEncoder encoder;
  };

  /// A batch of one source's events, with the output of each stage.
  struct Chunk {
    std::size_t task_index = 0;
    model::EventBatch batch;
    DeduplicationResult deduplication_result;
    storage::RowBuffer rows;
    storage::LedgerLines ledger_lines;
    MaskCounts mask_counts{};
    std::vector<FoundSecret> found_secrets;
    std::size_t secrets_version = 0;  ///< The registry's version before `rows` were encoded.
    Sha256 stem_hash{};
    bool is_last = false;
  };

  /// The progress of reading one task's source.
  struct ReadState {
    bool is_started = false;
    bool is_idle = false;
    bool is_deleted = false;
    bool needs_retry = false;  ///< The error may be transient, so retry even if the source is unchanged.
    adapters::ReadProgress progress;  ///< Holds the previous resume token until the read ends.
    std::uint64_t initial_malformed_count = 0;
    std::uint64_t initial_oversized_count = 0;
    std::uint64_t reported_bytes = 0;
    std::string error;
  };

  bool read_chunk(std::size_t source_index, std::size_t slot, unsigned worker) override;
  bool deduplicate_chunk(std::size_t slot) override;
  void encode_chunk(std::size_t slot, unsigned worker) override;
  void write_chunk(std::size_t slot) override;
  void run_barrier() override { writer_.start_checkpoint(); }
  [[nodiscard]] bool should_stop() const override {
    return options_.stop_flag != nullptr && *options_.stop_flag;
  }

  void encode_rows(Chunk& chunk, RowEncoder& encoder);
  void update_secrets(Chunk& chunk);
  void begin_source(IngestTask& task, ReadState& read_state) const;
  void finish_source(IngestTask& task, const ReadState& read_state);
  [[nodiscard]] model::ParseProblems get_masked_problems(const IngestTask& task,
                                                         const ReadState& read_state) const;
  void report_progress(const IngestTask& task, ReadState& read_state, bool is_last);

  storage::Writer& writer_;
  SecretRegistry& secrets_;
  const Settings& settings_;
  const PipelineOptions options_;
  Deduplicator deduplicator_;
  std::deque<Worker> workers_;
  std::optional<RowEncoder> write_stage_encoder_;
  FieldMasker session_masker_{settings_.masking};  // For the write stage.
  std::deque<Chunk> chunks_;

  // The state of the current run.
  std::vector<IngestTask> tasks_;
  std::vector<ReadState> read_states_;
  IngestReport* report_ = nullptr;
  std::uint64_t processed_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace tl::ingest
