#pragma once

#include <list>
#include <span>
#include <string>
#include <string_view>

#include "adapters/source_locator.hpp"
#include "ingest/pipeline.hpp"
#include "ingest/secrets/propagation.hpp"
#include "ingest/task_order.hpp"
#include "ingest/unmigrated_sources.hpp"
#include "integrations/tama/binding.hpp"

namespace tl::ingest {

/// Selects the sources to read and runs the pipeline on them, for `stream`, `backfill` and `rebuild`. Each
/// call acquires the writer lease, and throws `storage::BusyError` on timeout. After any other exception the
/// next call runs recovery.
class Ingestor {
 public:
  struct Options {
    /// If true, caches the state of active sources, and skips unchanged history sources, which `backfill`
    /// reads.
    bool is_streaming = false;
    /// Whether streaming also parses large, unchanged sources before their next append.
    bool should_warm_up = true;
    /// If not empty, only the sources of this runtime are read.
    std::string runtime;
    tama::Mode tama_mode = tama::Mode::bind;
    /// Whether to record this HOME in `lake.json`, which allows read commands to ingest from it
    /// automatically.
    bool should_record_origin = false;
    Millis lease_timeout_ms = storage::WriterLease::kDefaultTimeout;
    const std::atomic<bool>* stop_flag = nullptr;
    ProgressCallback on_progress;
    ForkDepths fork_depths;
  };

  Ingestor(Disk& disk, const storage::Layout& layout, const Settings& settings,
           const adapters::SourceLocator& sources, Options options);

  /// Loads the lake. For a new lake, creates a `history` cursor for each existing source.
  void open();
  /// Lists all sources, and reads those that are not up to date.
  IngestReport ingest_all();
  /// Reads only `sources` and the Tama `segments`, even if they are unmigrated.
  IngestReport ingest_sources(std::vector<adapters::Source> sources, std::span<const std::string> segments);
  /// Reads the sources and segments to which the changed `paths` belong.
  IngestReport ingest_changed_paths(std::span<const std::string> paths);

  /// Whether rows that were stored earlier may contain a secret that has been recognised since.
  [[nodiscard]] bool needs_propagation() const { return secrets_.needs_propagation(); }
  /// Masks those rows, and returns whether any changed. Call it after ingesting, and before the last
  /// checkpoint.
  bool propagate_secrets(PropagateFunction propagate);

  [[nodiscard]] bool has_unsaved_changes() const { return writer_.has_unsaved_changes(); }
  /// Sorts the Oko files, so that they match a rebuild, and makes all changes durable.
  void checkpoint();
  /// Starts a background checkpoint without sorting the Oko files, unless one is already running.
  void start_checkpoint();
  /// Whether the lake was reloaded or a call failed, so that `ingest_all` must run to find the unread
  /// sources.
  [[nodiscard]] bool needs_rescan() const { return needs_rescan_; }
  [[nodiscard]] bool is_checkpoint_running() const { return writer_.is_checkpoint_running(); }

  /// Frees the buffers and caches that are useful only while sources are changing.
  void release_memory();

 private:
  struct CachedSource {
    std::string path;
    std::shared_ptr<SourceState> state;
    std::uint64_t size;
  };

  template <class Work>
  void run_with_lease(const Work& work);
  void load_lake();
  void create_history_cursors();
  void read_all_sources(IngestReport& report);
  void skip_unmigrated_sources(std::vector<adapters::Source>& sources, IngestReport& report);
  void read_stale_sources(std::vector<adapters::Source> sources, IngestReport& report);
  void commit_segment_files(std::span<const std::string> segments, IngestReport& report);
  void commit_ready_segments(IngestReport& report);
  void remove_deleted_source_cursors(const adapters::SourceListing& listing);
  void warm_up_sources(std::vector<adapters::Source> sources);

  std::shared_ptr<SourceState> take_source_state(const std::string& path);
  void cache_source_state(const IngestTask& task);

  const std::string configured_machine_;
  Settings settings_;  // With the machine name that the lake has recorded, unless one is configured.
  const adapters::SourceLocator& sources_;
  const Options options_;
  const std::string ready_directory_;
  storage::Writer writer_;
  SecretRegistry secrets_;
  Pipeline pipeline_;
  UnmigratedSources unmigrated_sources_;
  bool needs_rescan_ = true;
  bool has_reported_binding_ = false;
  std::list<CachedSource> cached_sources_;  // Most recently read first.
};

}  // namespace tl::ingest
