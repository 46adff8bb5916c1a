#include "ingest/stream/catch_up.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/term/format_count.hpp"
#include "base/text.hpp"
#include "ingest/coverage.hpp"
#include "ingest/ignore_filter.hpp"
#include "ingest/ingestor.hpp"
#include "ingest/stream/failure.hpp"
#include "ingest/stream/settings_guard.hpp"
#include "ingest/stream/status.hpp"
#include "storage/identity.hpp"

namespace tl::stream {
namespace {

// Serializes catch-up reads, because one can hold the writer lease for longer than the lease timeout.
constexpr std::string_view kCatchUpLock = "catch-up";
constexpr Millis kCatchUpLockTimeout = 60 * kSecond;
constexpr std::uint64_t kMaxUncompactedBytes = 4 << 20;

constexpr Millis kMinPollInterval = 100;
constexpr Millis kMaxPollInterval = 3 * kSecond;
// The poll interval is this multiple of the check duration, which limits polling to 4% of a core until
// `kMaxPollInterval` applies.
constexpr int kPollIntervalFactor = 25;

std::optional<std::string> describe_stream_lag(const StreamStatus& status) {
  if (status.state == "running") return std::nullopt;
  if (status.state != "degraded") return "the lake may be behind: the stream is still catching up";
  if (!status.error.empty()) return "the lake may be behind: " + status.error;
  return "the lake is behind: the stream cannot read some sources; run 'transcript-lake doctor' to list them";
}

// Returns false for a lake from another machine, whose cursors name no source under `home_directory`.
bool may_track_home(const storage::CursorStore& cursors, std::string_view home_directory) {
  bool has_sources = false;
  bool has_source_in_home = false;
  cursors.for_each([&](const std::string& path, const storage::Cursor&) {
    has_sources = has_sources || path.starts_with('/');
    has_source_in_home = has_source_in_home || is_below(path, home_directory);
  });
  return cursors.has_file() && (has_source_in_home || !has_sources);
}

std::string describe_skipped_sync(const StreamStatus& status, const storage::LakeIdentity& identity,
                                  bool has_matching_origin, std::size_t stale_source_count) {
  const std::string_view reason = identity.needs_migration() ? ", and migrate it from its older format"
                                  : has_matching_origin      ? ""
                                                             : ", and let later reads catch up at this path";
  return tl::format(
      "the stream {} and the lake is behind on {}; 'transcript-lake stream' or 'transcript-lake backfill' "
      "will update it{}",
      status.state == "dead" ? "has died" : "is not running",
      term::format_count(stale_source_count, "source"), reason);
}

// Once a read has seen a settings file, later reads require it, even if that read had nothing to ingest.
void try_record_settings_path(const storage::Layout& layout, const std::string& path) {
  try {
    if (!path.empty()) record_settings_path(layout, path);
  } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): a read-only lake can still be current.
  }
}

// Adds `byte_count` to the total ingested by reads since the last `compact`, which is stored in the lock
// file. Returns true, and resets the total, if compaction is due.
bool add_uncompacted_bytes(storage::FileLock& lock, std::uint64_t byte_count) {
  constexpr auto kByteCountField = storage::FileLock::Field::owner_token;
  const std::uint64_t total_bytes = parse_integer(lock.read_field(kByteCountField)).value_or(0) + byte_count;
  const bool needs_compaction = total_bytes >= kMaxUncompactedBytes;
  lock.write_field(kByteCountField, std::to_string(needs_compaction ? 0 : total_bytes));
  return needs_compaction;
}

}  // namespace

/// Ingests the sources under one version of the settings. A long-lived reader reuses it, so that an append to
/// a large source does not cause a full reparse.
class CatchUp::SourceIngestor {
 public:
  SourceIngestor(const storage::Layout& layout, const Options& options, LoadedSettings loaded_settings,
                 const storage::LakeIdentity& identity)
      : layout_(layout),
        options_(options),
        loaded_settings_(std::move(loaded_settings)),
        sources_(make_sources(identity)) {}

  [[nodiscard]] const LoadedSettings& get_settings() const { return loaded_settings_; }
  /// Also compares the source roots, which the clients' own settings can change.
  [[nodiscard]] bool is_up_to_date(std::string_view required_settings_path,
                                   const storage::LakeIdentity& identity) const {
    if (loaded_settings_.fingerprint != get_settings_fingerprint() ||
        !is_one_of(required_settings_path, {"", loaded_settings_.path}))
      return false;
    const adapters::SourceLocator current_sources = make_sources(identity);
    return std::ranges::equal(current_sources.get_roots(), sources_.get_roots(), {},
                              &adapters::SourceLocator::Root::path, &adapters::SourceLocator::Root::path);
  }

  [[nodiscard]] adapters::SourceListing list_sources() const { return sources_.list_sources(); }

  /// Throws `Error` if a source could not be read, after storing the others.
  void ingest(ingest::PropagateFunction propagate) {
    storage::FileLock lock(layout_, kCatchUpLock);
    if (!lock.acquire(kCatchUpLockTimeout)) {
      throw storage::BusyError(
          tl::format("timed out after {} s waiting for the {} lock of {}, which another read holds",
                     kCatchUpLockTimeout / kSecond, kCatchUpLock, layout_.get_root()));
    }
    storage::require_lake_exists(layout_);
    if (get_settings_fingerprint() != loaded_settings_.fingerprint)
      throw Error("the settings file changed while catching up; try again");
    const ingest::IngestReport report = read_changed_sources(propagate);
    if (add_uncompacted_bytes(lock, report.get_total().written_bytes + rewritten_bytes_)) {
      lock.release();
      // The exit status is ignored: a failed compaction only makes reads slower.
      run_captured({get_executable_path(), "--data-dir", layout_.get_root(), "compact"});
    }
    if (const std::uint64_t failure_count = report.get_total().failure_count; failure_count > 0) {
      throw Error(tl::format("{} could not be read: {}", term::format_count(failure_count, "source"),
                             report.warnings.front()));
    }
  }

 private:
  // Prefers the recorded source roots: a status line or an MCP server inherits its client's environment,
  // which may select another profile.
  [[nodiscard]] adapters::SourceLocator make_sources(const storage::LakeIdentity& identity) const {
    adapters::SourceLocator sources(adapters::HomeEnvironment::from_environment(), loaded_settings_.settings);
    if (!identity.source_roots.empty()) sources.set_client_roots(identity.source_roots);
    return sources;
  }

  ingest::IngestReport read_changed_sources(ingest::PropagateFunction propagate) {
    if (!ingestor_) {
      ingestor_.emplace(Disk::get_default(), layout_, loaded_settings_.settings, sources_,
                        ingest::Ingestor::Options{.is_streaming = true,
                                                  .should_warm_up = false,
                                                  .tama_mode = tama::Mode::skip,
                                                  .lease_timeout_ms = options_.lease_timeout,
                                                  .on_progress = options_.progress});
    }
    ingest::IngestReport report = ingestor_->ingest_all();
    // A rewrite removes cache segments, so count it as enough growth for a compaction.
    rewritten_bytes_ = ingestor_->propagate_secrets(propagate) ? kMaxUncompactedBytes : 0;
    ingestor_->checkpoint();
    ingestor_->release_memory();
    return report;
  }

  const storage::Layout& layout_;
  const Options& options_;
  const LoadedSettings loaded_settings_;
  const adapters::SourceLocator sources_;
  std::optional<ingest::Ingestor> ingestor_;
  std::uint64_t rewritten_bytes_ = 0;
};

CatchUp::CatchUp(storage::Layout layout, ingest::PropagateFunction propagate, Options options)
    : layout_(std::move(layout)), propagate_(propagate), options_(std::move(options)) {}

CatchUp::~CatchUp() = default;

std::optional<std::string> CatchUp::run() { return run_unless_started_after(monotonic_now()); }

std::optional<std::string> CatchUp::poll() {
  return run_unless_started_after(monotonic_now() - get_poll_interval());
}

Millis CatchUp::get_poll_interval() const {
  const std::scoped_lock lock(mutex_);
  if (is_streaming_) return kSecond;
  return std::clamp(kPollIntervalFactor * check_duration_, kMinPollInterval, kMaxPollInterval);
}

std::optional<std::string> CatchUp::run_unless_started_after(Millis time) {
  const std::scoped_lock lock(mutex_);
  if (last_start_time_ > time) return warning_;
  last_start_time_ = monotonic_now();
  check_duration_ = 0;
  bool has_failed = false;
  try {
    warning_ = check_and_ingest();
  } catch (const std::exception& error) {
    has_failed = true;
    warning_ = concat({"the lake may be behind: ", describe_failure(error)});
    // Include the failed attempt's duration, so that the poll interval backs off on a persistent failure.
    check_duration_ = monotonic_now() - last_start_time_;
  }
  if (warning_)
    warning_ =
        ingest::mask_message(*warning_, source_ingestor_ ? source_ingestor_->get_settings().settings.masking
                                                         : mask::MaskingConfig{});
  if (has_failed) source_ingestor_.reset();
  return warning_;
}

std::optional<std::string> CatchUp::check_and_ingest() {
  const StreamStatus status = read_status(layout_);
  is_streaming_ = status.is_running;
  if (is_streaming_) {
    source_ingestor_.reset();
    return describe_stream_lag(status);
  }
  const std::string home = get_env("HOME");
  if (home.empty()) return std::nullopt;
  const storage::LakeIdentity identity = storage::LakeIdentity::load(layout_);
  const bool has_matching_origin = identity.has_origin(to_absolute_path(home));
  storage::CursorStore cursors(layout_);  // Never saved.
  if (!has_matching_origin && !may_track_home(cursors, to_absolute_path(home))) {
    source_ingestor_.reset();
    return std::nullopt;
  }
  cursors.require_file_if_lake_has_events();

  const bool may_ingest = options_.sync == SyncMode::on && has_matching_origin && cursors.has_file() &&
                          !identity.needs_migration();
  const std::string recorded_path = read_recorded_settings_path(layout_);
  if (!source_ingestor_ || !source_ingestor_->is_up_to_date(recorded_path, identity))
    source_ingestor_ = std::make_unique<SourceIngestor>(
        layout_, options_, load_stable_settings(may_ingest ? recorded_path : ""), identity);
  if (may_ingest && recorded_path.empty())
    try_record_settings_path(layout_, source_ingestor_->get_settings().path);
  ingest::IgnoreFilter(source_ingestor_->get_settings().settings).reopen_sources(cursors);
  const adapters::SourceListing listing = source_ingestor_->list_sources();
  const std::size_t stale_source_count = ingest::compute_coverage(cursors, listing.sources).stale_count;
  check_duration_ = monotonic_now() - last_start_time_;
  if (stale_source_count > 0 && !may_ingest)
    return describe_skipped_sync(status, identity, has_matching_origin, stale_source_count);
  if (stale_source_count > 0) {
    source_ingestor_->ingest(propagate_);
  } else if (!listing.errors.empty()) {
    throw Error(listing.errors.front().message);
  }
  return std::nullopt;
}

}  // namespace tl::stream
