#include "ingest/stream/ingest_loop.hpp"

#include <new>
#include <ranges>
#include <set>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/stop_signal.hpp"
#include "base/term/format_count.hpp"
#include "base/watch/watcher.hpp"
#include "ingest/ingestor.hpp"
#include "ingest/stream/deadline_timer.hpp"
#include "ingest/stream/error_reporter.hpp"
#include "ingest/stream/failure.hpp"

namespace tl::stream {
namespace {

constexpr Millis kBusyRetryDelay = 50;
constexpr Millis kMinRetryDelay = kSecond;
constexpr Millis kMaxRetryDelay = 5 * kSecond;
constexpr Millis kMinSourceRetryDelay = 2 * kSecond;
constexpr Millis kMaxSourceRetryDelay = 600 * kSecond;
constexpr Millis kIdleMemoryReleaseDelay = kSecond;
// Buffers grow to the largest record seen. Release them at this interval, because the idle timer never fires
// under continuous load.
constexpr Millis kMemoryReleaseInterval = 3 * kSecond;
constexpr Millis kFullCheckpointDelay = 300 * kSecond;
// A propagation delays appends, so the next one waits for a multiple of its duration.
constexpr Millis kMinPropagationDelay = 250;
constexpr Millis kMaxPropagationDelay = 20 * kSecond;
constexpr int kPropagationDelayFactor = 20;

/// The ingest loop for one version of the settings.
class IngestLoop {
 public:
  IngestLoop(const LakeDirectory& directory, const Settings& settings, StreamLog& log,
             CompactionScheduler& compaction_scheduler, tama::Mode tama_mode,
             ingest::PropagateFunction propagate, std::function<void()> on_open)
      : directory_(directory),
        settings_(settings),
        log_(log),
        compaction_scheduler_(compaction_scheduler),
        propagate_(propagate),
        on_open_(std::move(on_open)),
        sources_(adapters::HomeEnvironment::from_environment(), settings),
        ingestor_(Disk::get_default(), directory.get_layout(), settings, sources_,
                  {.is_streaming = true,
                   .tama_mode = tama_mode,
                   .should_record_origin = true,
                   .lease_timeout_ms = 0,
                   .stop_flag = &stop_signal_.get_flag()}) {
    watch::WatchScope scope{
        .should_descend = [this](std::string_view path) { return sources_.should_descend(path); }};
    for (const adapters::SourceLocator::Root& root : sources_.get_roots()) scope.roots.push_back(root.path);
    root_count_ = std::ranges::count_if(scope.roots, [](const std::string& root) {
      return try_get_file_status(root).value_or(FileStatus{}).kind == FileKind::directory;
    });
    for (const auto& index_file : sources_.get_index_files())
      scope.roots.emplace_back(get_parent_path(index_file.path));
    watcher_ = watch::make_watcher(std::move(scope));
  }

  /// Returns when a stop is requested, `has_settings_changed` returns true, or the lake's directory is
  /// missing. These conditions are checked before each read.
  void run(const std::function<bool()>& has_settings_changed) {
    // Open before logging `start`: a new lake records the existing sources as history, which must not include
    // files written after that log line.
    try {
      ingestor_.open();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `run_iteration` retries and reports.
    }
    log_.write_record("start", {{"roots", root_count_}, {"watcher", watcher_->get_backend_name()}});
    if (root_count_ == 0)
      log_.write_warning("no agent transcript directory exists yet; waiting for one to be created");
    while (!stop_signal_.get_flag() && !has_settings_changed() && directory_.is_present()) {
      if (!retry_timer_.get_deadline() || retry_timer_.consume_if_expired()) run_iteration();
      if (needs_restart_) break;
      compaction_scheduler_.poll_compaction();
      if (idle_timer_.consume_if_expired() || memory_release_timer_.consume_if_expired()) release_memory();
      watch::FileChanges changes = watcher_->wait(compute_wait_timeout(), stop_signal_.get_fd());
      needs_full_scan_ = needs_full_scan_ || changes.has_overflowed;
      changed_paths_.insert_range(changes.paths | std::views::as_rvalue);
    }
    try {
      if (is_open_ && !retry_timer_.get_deadline() && directory_.is_present()) {
        if (ingestor_.needs_propagation()) {
          compaction_scheduler_.cancel_compaction();  // It holds the locks of the caches to purge.
          propagate_secrets();
        }
        ingestor_.checkpoint();
      }
    } catch (const std::exception& error) {
      // The next run rereads the lines after the last checkpoint.
      log_.write_warning(mask_text(describe_failure(error)));
    }
  }

  [[nodiscard]] std::size_t get_root_count() const { return root_count_; }

 private:
  [[nodiscard]] std::string mask_text(std::string_view text) const {
    return ingest::mask_message(text, settings_.masking);
  }

  [[nodiscard]] std::optional<Millis> compute_wait_timeout() const {
    const bool has_work = needs_full_scan_ || ingestor_.needs_rescan();
    std::optional<Millis> earliest_deadline = retry_timer_.get_deadline() ? retry_timer_.get_deadline()
                                              : has_work                  ? std::optional<Millis>(0)
                                                                          : std::nullopt;
    const auto merge_deadline = [&](std::optional<Millis> deadline) {
      earliest_deadline =
          deadline && (!earliest_deadline || *deadline < *earliest_deadline) ? deadline : earliest_deadline;
    };
    for (const auto deadline : {idle_timer_.get_deadline(), compaction_scheduler_.get_deadline()})
      merge_deadline(deadline);
    if (!retry_timer_.get_deadline()) {
      for (const auto deadline : {checkpoint_timer_.get_deadline(), incomplete_retry_timer_.get_deadline(),
                                  source_retry_timer_.get_deadline(), full_checkpoint_timer_.get_deadline(),
                                  propagation_timer_.get_deadline()})
        merge_deadline(deadline);
    }
    return earliest_deadline.transform(
        [](Millis deadline) { return std::max<Millis>(0, deadline - monotonic_now()); });
  }

  void run_iteration() {
    try {
      if (!is_open_) open_lake();
      if (incomplete_retry_timer_.consume_if_expired())
        changed_paths_.merge(std::exchange(incomplete_paths_, {}));
      if (source_retry_timer_.consume_if_expired()) retry_failed_sources();
      if (needs_full_scan_ || ingestor_.needs_rescan()) catch_up();
      if (!changed_paths_.empty()) ingest_changed_sources();
      if (propagation_timer_.consume_if_expired()) propagate_secrets();
      if (ingestor_.needs_propagation()) propagation_timer_.start(propagation_delay_);
      if (checkpoint_timer_.consume_if_expired()) checkpoint();
      if (full_checkpoint_timer_.consume_if_expired()) ingestor_.checkpoint();
      if (error_reporter_.has_error())
        apply_report({});  // Clears the error when only a checkpoint had failed.
      busy_since_.reset();
    } catch (const storage::BusyError& error) {
      busy_since_ = busy_since_.value_or(monotonic_now());
      const bool has_timed_out = monotonic_now() - *busy_since_ > storage::WriterLease::kDefaultTimeout;
      if (has_timed_out) report_error(error.what());
      retry_timer_.restart(has_timed_out ? 5 * kBusyRetryDelay : kBusyRetryDelay);
      checkpoint_timer_.start(0);
    } catch (const std::bad_alloc& error) {
      release_memory();
      schedule_retry(describe_failure(error));
    } catch (const std::exception& error) {
      if (!is_open_ && !is_retryable(error)) throw;
      schedule_retry(error.what());
    }
  }

  [[nodiscard]] std::size_t count_failures() const { return failed_paths_.size() + listing_failure_count_; }

  // The cause, such as insufficient memory or permissions, can be resolved without any change to the source.
  void retry_failed_sources() {
    changed_paths_.insert_range(failed_paths_);
    // A restart also reloads the roots from the clients' settings, and watches the directories that could not
    // be listed.
    needs_restart_ = listing_failure_count_ > 0 &&
                     adapters::SourceLocator(sources_.get_home(), settings_).list_sources().errors.size() <
                         listing_failure_count_;
    source_retry_delay_ = std::min(2 * source_retry_delay_, kMaxSourceRetryDelay);
    if (count_failures() > 0) source_retry_timer_.start(source_retry_delay_);
  }

  void open_lake() {
    ingestor_.open();
    on_open_();
    is_open_ = true;
    log_.write_status("catching-up", {{"startedAt", started_at_}, {"roots", root_count_}});
  }

  void catch_up() {
    const Millis start_time = monotonic_now();
    const ingest::IngestReport report = ingestor_.ingest_all();
    failed_paths_.clear();
    listing_failure_count_ = report.get_total().failure_count - report.failed_paths.size();
    const ingest::IngestCounters totals = apply_report(report);
    needs_full_scan_ = false;
    const Millis duration = monotonic_now() - start_time;
    source_count_ = totals.file_count + totals.skipped_count + totals.history_count + totals.failure_count;
    log_.write_status(totals.failure_count == 0 ? "running" : "degraded",
                      {{"startedAt", started_at_},
                       {"updatedAt", format_iso_time(now())},
                       {"roots", root_count_},
                       {"filesDiscovered", source_count_},
                       {"filesStreamed", totals.file_count},
                       {"failures", totals.failure_count},
                       {"durationMs", duration},
                       {"history", totals.history_count}});
    if (totals.history_count > 0 && !std::exchange(has_suggested_backfill_, true)) {
      log_.write_warning(
          tl::format("skipped {} older than this lake; run 'transcript-lake backfill' to ingest them",
                     term::format_count(totals.history_count, "source")));
    }
    log_.write_record("catch-up", {{"files", source_count_},
                                   {"streamed", totals.file_count},
                                   {"failures", totals.failure_count},
                                   {"ms", duration},
                                   {"history", totals.history_count},
                                   {"events", totals.event_count},
                                   ingest::make_mask_counts_field(totals.mask_counts)});
  }

  void ingest_changed_sources() {
    const Millis start_time = monotonic_now();
    const std::vector<std::string> paths(changed_paths_.begin(), changed_paths_.end());
    const ingest::IngestReport report = ingestor_.ingest_changed_paths(paths);
    changed_paths_.clear();
    std::erase_if(failed_paths_, [&](const std::string& path) {
      return std::ranges::contains(paths, path) || is_known_absent(path);
    });
    const ingest::IngestCounters totals = apply_report(report);
    if (totals.file_count + totals.failure_count == 0) return;
    last_commit_ = {paths.size(), totals.file_count, monotonic_now() - start_time};
    log_.write_record("event", {{"paths", paths.size()}, {"first", mask_text(paths.front())}});
    log_.write_record("commit", {{"files", totals.file_count},
                                 {"failures", totals.failure_count},
                                 {"ms", last_commit_->duration},
                                 {"events", totals.event_count},
                                 ingest::make_mask_counts_field(totals.mask_counts)});
  }

  ingest::IngestCounters apply_report(const ingest::IngestReport& report) {
    if (error_reporter_.has_error()) {
      log_.write_warning("ingestion resumed after error: " + error_reporter_.take_error());
      last_commit_ = CommitStats{};
    }
    retry_delay_ = kMinRetryDelay;
    for (const std::string& warning : report.warnings) {
      if (logged_warnings_.insert(warning).second) log_.write_warning(warning);
    }
    failed_paths_.insert_range(report.failed_paths);
    needs_restart_ |= report.needs_migration;  // A restart runs the migration.
    if (count_failures() > 0) {
      source_retry_timer_.start(source_retry_delay_);
    } else {
      logged_warnings_.clear();
      source_retry_delay_ = kMinSourceRetryDelay;
    }
    incomplete_paths_.insert_range(report.retry_paths);
    if (!incomplete_paths_.empty()) incomplete_retry_timer_.start(ingest::kIdleTimeout + 50);
    const ingest::IngestCounters totals = report.get_total();
    compaction_scheduler_.record_growth(totals.written_bytes);
    if (totals.event_count > 0) full_checkpoint_timer_.restart(kFullCheckpointDelay);
    if (ingestor_.has_unsaved_changes() || last_commit_) schedule_checkpoint();
    if (totals.file_count > 0 || needs_full_scan_) idle_timer_.restart(kIdleMemoryReleaseDelay);
    if (totals.file_count > 0) memory_release_timer_.start(kMemoryReleaseInterval);
    return totals;
  }

  void propagate_secrets() {
    const Millis start_time = monotonic_now();
    if (ingestor_.propagate_secrets(propagate_)) compaction_scheduler_.request_compaction();
    propagation_delay_ = std::clamp(kPropagationDelayFactor * (monotonic_now() - start_time),
                                    kMinPropagationDelay, kMaxPropagationDelay);
    schedule_checkpoint();
  }

  // Each checkpoint rewrites cursors.json, so the interval grows with the number of sources.
  void schedule_checkpoint() {
    checkpoint_timer_.start(std::max<Millis>(250, static_cast<Millis>(source_count_ / 20)));
  }

  void checkpoint() {
    ingestor_.start_checkpoint();
    // While a checkpoint is in progress, schedule another to collect its result.
    if (ingestor_.is_checkpoint_running() || ingestor_.has_unsaved_changes()) schedule_checkpoint();
    idle_timer_.restart(kIdleMemoryReleaseDelay);
    if (const auto commit_stats = std::exchange(last_commit_, {})) {
      log_.write_status(count_failures() == 0 ? "running" : "degraded",
                        {{"updatedAt", format_iso_time(now())},
                         {"paths", commit_stats->path_count},
                         {"filesStreamed", commit_stats->file_count},
                         {"failures", count_failures()},
                         {"durationMs", commit_stats->duration}});
    }
  }

  void schedule_retry(std::string_view message) {
    report_error(message);
    retry_timer_.restart(std::exchange(retry_delay_, std::min(2 * retry_delay_, kMaxRetryDelay)));
  }

  void report_error(std::string_view message) {
    error_reporter_.report_error(mask_text(message), {{"paths", changed_paths_.size()}});
  }

  void release_memory() {
    memory_release_timer_ = {};
    ingestor_.release_memory();
    trim_memory();
  }

  struct CommitStats {
    std::size_t path_count = 0;
    std::uint64_t file_count = 0;
    Millis duration = 0;
  };

  const LakeDirectory& directory_;
  const Settings& settings_;
  StreamLog& log_;
  ErrorReporter error_reporter_{log_, "no data was lost, and the stream will retry"};
  CompactionScheduler& compaction_scheduler_;
  const ingest::PropagateFunction propagate_;
  const std::function<void()> on_open_;
  StopSignal& stop_signal_ = StopSignal::get_instance();
  const std::string started_at_ = format_iso_time(now());
  const adapters::SourceLocator sources_;
  ingest::Ingestor ingestor_;
  std::unique_ptr<watch::Watcher> watcher_;
  std::size_t root_count_ = 0;
  std::uint64_t source_count_ = 0;

  bool is_open_ = false;
  bool needs_restart_ = false;
  bool needs_full_scan_ = true;
  bool has_suggested_backfill_ = false;
  std::set<std::string> changed_paths_, incomplete_paths_, failed_paths_;
  std::size_t listing_failure_count_ = 0;
  std::set<std::string> logged_warnings_;   // Suppresses duplicate warnings on retries.
  std::optional<CommitStats> last_commit_;  // Not yet written to the status file.
  std::optional<Millis> busy_since_;
  Millis propagation_delay_ = kMinPropagationDelay;
  Millis retry_delay_ = kMinRetryDelay;
  Millis source_retry_delay_ = kMinSourceRetryDelay;
  DeadlineTimer retry_timer_, source_retry_timer_, checkpoint_timer_, incomplete_retry_timer_, idle_timer_,
      memory_release_timer_, full_checkpoint_timer_, propagation_timer_;
};

}  // namespace

std::size_t run_ingest_loop(const LakeDirectory& directory, const LoadedSettings& loaded_settings,
                            StreamLog& log, CompactionScheduler& compaction_scheduler, tama::Mode tama_mode,
                            ingest::PropagateFunction propagate, std::function<void()> on_open) {
  IngestLoop loop(directory, loaded_settings.settings, log, compaction_scheduler, tama_mode, propagate,
                  std::move(on_open));
  loop.run([&] { return get_settings_fingerprint() != loaded_settings.fingerprint; });
  return loop.get_root_count();
}

}  // namespace tl::stream
