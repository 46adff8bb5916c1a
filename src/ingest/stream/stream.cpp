#include "ingest/stream/stream.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

#include "adapters/source_locator.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/stop_signal.hpp"
#include "ingest/field_masker.hpp"
#include "ingest/stream/error_reporter.hpp"
#include "ingest/stream/failure.hpp"
#include "ingest/stream/ingest_loop.hpp"
#include "ingest/stream/status.hpp"
#include "storage/identity.hpp"

namespace tl::stream {
namespace {

constexpr Millis kMinRestartDelay = 200;
constexpr Millis kMaxRestartDelay = 5 * kSecond;
// Allows for readers, which acquire the lock briefly to test whether it is held.
constexpr Millis kStreamLockTimeout = 200;

// Throws `Error` if `settings` name an invalid source directory or runtime.
void validate_source_settings(const Settings& settings) {
  std::ignore = adapters::SourceLocator(adapters::HomeEnvironment::from_environment(), settings);
}

void acquire_stream_lock(storage::FileLock& lock, const storage::Layout& layout) {
  if (!lock.acquire(kStreamLockTimeout))
    throw Error(tl::format("a stream is already running on {}", layout.get_root()));
}

void remove_stale_files(const storage::Layout& layout) {
  for (const DirectoryEntry& entry : list_directory(layout.get_root())) {
    const bool is_status_staging_file =
        AtomicFile::is_staging_path(entry.name) &&
        entry.name.starts_with(get_file_name(layout.get_stream_status_path()));
    if (is_status_staging_file) Disk::get_default().remove(layout.get_path(entry.name));
  }
}

/// Restarts the ingest loop whenever it ends, once the lake and the settings are usable again.
class Supervisor {
 public:
  Supervisor(const storage::Layout& layout, storage::FileLock& lock, LoadedSettings loaded_settings,
             StreamLog::Format format, tama::Mode tama_mode, ingest::PropagateFunction propagate,
             PrepareCallback prepare)
      : layout_(layout),
        lock_(lock),
        directory_(layout),
        log_(directory_, format),
        compaction_scheduler_(layout, log_),
        loaded_settings_(std::move(loaded_settings)),
        tama_mode_(tama_mode),
        propagate_(propagate),
        prepare_(std::move(prepare)) {}

  void run() {
    // Overwrite the last status of a killed stream, which readers would attribute to this process.
    if (const StreamStatus previous_status = read_status(layout_);
        !previous_status.state.empty() && previous_status.state != "stopped")
      log_.write_status("catching-up", {{"startedAt", format_iso_time(now())}});
    while (!stop_signal_.get_flag()) {
      try {
        require_lake();
        loaded_settings_ = load_stable_settings(loaded_settings_.path);
        validate_source_settings(loaded_settings_.settings);
        migrate_and_ingest();
      } catch (const std::exception& error) {
        if (!was_opened_ && !is_retryable(error) && is_opening_) throw;
        error_reporter_.report_error(
            ingest::mask_message(describe_failure(error), loaded_settings_.settings.masking));
        // Only a failure to open the lake is expensive to repeat.
        restart_delay_ = is_opening_ ? std::min(2 * restart_delay_, kMaxRestartDelay) : kMinRestartDelay;
        pollfd stop_poll_fd{.fd = stop_signal_.get_fd(), .events = POLLIN};
        ::poll(&stop_poll_fd, 1, static_cast<int>(restart_delay_));
      }
      is_opening_ = false;
    }
    log_.write_status("stopped", {{"updatedAt", format_iso_time(now())}, {"roots", root_count_}});
    log_.write_record("stop");
  }

 private:
  // A different directory at the same path is rejected: it may be an incomplete copy.
  void require_lake() {
    if (!directory_.is_present()) {
      lock_.release();  // Readers of the moved lake must not assume that a stream is updating it.
      throw Error(
          tl::format("the lake {} was {}; move it back, or restart the stream with the correct --data-dir",
                     layout_.get_root(),
                     exists(layout_.get_root()) ? "moved or deleted, and replaced by another directory"
                                                : "moved or deleted"));
    }
    if (was_opened_ && !exists(layout_.get_cursors_path()))
      throw Error(tl::format("{} was moved or deleted; restore it", layout_.get_cursors_path()));
    acquire_stream_lock(lock_, layout_);
  }

  void migrate_and_ingest() {
    is_opening_ = true;
    if (prepare_) prepare_(loaded_settings_.settings, &stop_signal_.get_flag());
    if (stop_signal_.get_flag()) return;
    compaction_scheduler_.check_for_missing_index();
    root_count_ = run_ingest_loop(directory_, loaded_settings_, log_, compaction_scheduler_, tama_mode_,
                                  propagate_, [&] {
                                    was_opened_ = true;
                                    error_reporter_.take_error();
                                    record_settings_path(layout_, loaded_settings_.path);
                                  });
  }

  const storage::Layout& layout_;
  storage::FileLock& lock_;
  const StopSignal& stop_signal_ = StopSignal::get_instance();
  const LakeDirectory directory_;
  StreamLog log_;
  ErrorReporter error_reporter_{log_, "ingestion is paused until this error is resolved"};
  CompactionScheduler compaction_scheduler_;
  LoadedSettings loaded_settings_;
  const tama::Mode tama_mode_;
  const ingest::PropagateFunction propagate_;
  const PrepareCallback prepare_;

  bool is_opening_ = false;
  bool was_opened_ = false;
  Millis restart_delay_ = kMinRestartDelay;
  std::size_t root_count_ = 0;
};

}  // namespace

void run(const storage::Layout& layout, StreamLog::Format format, tama::Mode tama_mode,
         ingest::PropagateFunction propagate, const PrepareCallback& prepare) {
  StopSignal::get_instance();
  LoadedSettings loaded_settings = load_stable_settings("");
  // A service can start before the settings file is mounted. The supervisor then waits for that file.
  if (loaded_settings.path.empty() && storage::LakeIdentity::load(layout).has_origin(get_env("HOME")))
    loaded_settings.path = read_recorded_settings_path(layout);
  validate_source_settings(loaded_settings.settings);
  storage::FileLock lock(layout, kStreamLock);
  acquire_stream_lock(lock, layout);
  remove_stale_files(layout);
  Supervisor(layout, lock, std::move(loaded_settings), format, tama_mode, propagate, prepare).run();
}

}  // namespace tl::stream
