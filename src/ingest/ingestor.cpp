#include "ingest/ingestor.hpp"

#include <algorithm>

#include "adapters/hooks/hook_segment.hpp"
#include "adapters/hooks/hooks.hpp"
#include "base/format.hpp"
#include "ingest/coverage.hpp"
#include "ingest/orphans.hpp"
#include "ingest/parent_sources.hpp"
#include "ingest/segment_ingestor.hpp"
#include "ingest/task_order.hpp"
#include "integrations/oko/projection.hpp"
#include "integrations/tama/segments.hpp"
#include "storage/identity.hpp"

namespace tl::ingest {
namespace {

using adapters::Source;
using State = storage::Cursor::State;

constexpr std::size_t kMaxCachedSources = 256;
// A source that was modified within this interval is likely to change again.
constexpr Millis kActivityWindow = 3600 * kSecond;

bool is_active(const Source& source) {
  return source.status.mtime_ms >= static_cast<double>(now() - kActivityWindow);
}

}  // namespace

Ingestor::Ingestor(Disk& disk, const storage::Layout& layout, const Settings& settings,
                   const adapters::SourceLocator& sources, Options options)
    : configured_machine_(settings.machine_name),
      settings_(settings),
      sources_(sources),
      options_(std::move(options)),
      ready_directory_(adapters::get_ready_directory(sources.get_home())),
      writer_(disk, layout, oko::get_projection(settings), storage::Writer::CursorFile::required),
      secrets_(settings_, sources),
      pipeline_(writer_, secrets_, settings_,
                {.is_final_read = !options_.is_streaming,
                 .stop_flag = options_.stop_flag,
                 .on_progress = options_.on_progress,
                 .on_source_read = [this](const IngestTask& task) { cache_source_state(task); }}) {}

template <class Work>
void Ingestor::run_with_lease(const Work& work) {
  const storage::WriterLease::Guard lease_guard(writer_.get_lease(), options_.lease_timeout_ms);
  try {
    if (writer_.refresh()) load_lake();
    work();
  } catch (...) {
    needs_rescan_ = true;
    writer_.invalidate_state();
    throw;
  }
}

void Ingestor::open() {
  run_with_lease([] {});
}

void Ingestor::load_lake() {
  needs_rescan_ = true;
  cached_sources_.clear();
  secrets_.load(writer_.get_catalog());
  storage::LakeIdentity identity = storage::LakeIdentity::load(writer_.get_layout());
  identity.record_machine_name();
  if (options_.should_record_origin) {
    identity.set_origin(sources_.get_home().directory);
    for (adapters::SourceLocator::RootName& root : sources_.list_client_roots()) {
      if (!std::ranges::contains(identity.source_roots, root))
        identity.source_roots.push_back(std::move(root));
    }
  }
  identity.save(writer_.get_disk(), writer_.get_layout());
  settings_.machine_name = identity.get_machine_name(configured_machine_);
  if (!writer_.get_cursors().has_file()) create_history_cursors();
  unmigrated_sources_ = UnmigratedSources(writer_.get_cursors());
  pipeline_.get_ignore_filter().reopen_sources(writer_.get_cursors());
  pipeline_.get_ignore_filter().load(writer_.get_cursors());
}

void Ingestor::create_history_cursors() {
  for (const Source& source : sources_.list_sources().sources) {
    writer_.get_cursors().set(source.path, storage::Cursor::from_status(State::history, source.status, 0));
  }
  writer_.get_cursors().request_creation();
  writer_.checkpoint();
}

IngestReport Ingestor::ingest_all() {
  IngestReport report;
  run_with_lease([&] { read_all_sources(report); });
  return report;
}

IngestReport Ingestor::ingest_changed_paths(std::span<const std::string> paths) {
  IngestReport report;
  std::vector<Source> sources;
  for (const std::string& path : paths) {
    if (auto source = sources_.find_source(path)) sources.push_back(*std::move(source));
  }
  const std::vector<std::string> segments = tama::select_segment_paths(paths, ready_directory_);
  if (sources.empty() && segments.empty() && !needs_rescan_) return report;
  std::ranges::sort(sources, {}, &Source::path);
  sources.erase(std::ranges::unique(sources, {}, &Source::path).begin(), sources.end());
  run_with_lease([&] {
    if (needs_rescan_) return read_all_sources(report);
    skip_unmigrated_sources(sources, report);
    read_stale_sources(std::move(sources), report);
    commit_segment_files(segments, report);
  });
  return report;
}

IngestReport Ingestor::ingest_sources(std::vector<Source> sources, std::span<const std::string> segments) {
  IngestReport report;
  run_with_lease([&] {
    read_stale_sources(std::move(sources), report);
    commit_segment_files(segments, report);
  });
  return report;
}

void Ingestor::read_all_sources(IngestReport& report) {
  adapters::SourceListing listing = sources_.list_sources(options_.runtime);
  for (const auto& [runtime, message] : listing.errors) {
    ++report.counters_by_runtime[runtime].failure_count;
    report.warnings.push_back(mask_message(message, settings_.masking));
  }
  remove_deleted_source_cursors(listing);
  std::vector<Source> active_sources;
  if (options_.is_streaming && options_.should_warm_up)
    std::ranges::copy_if(listing.sources, std::back_inserter(active_sources), is_active);
  skip_unmigrated_sources(listing.sources, report);
  read_stale_sources(std::move(listing.sources), report);
  if (is_one_of(options_.runtime, {"", adapters::kHooks.runtime})) commit_ready_segments(report);
  warm_up_sources(std::move(active_sources));
  needs_rescan_ = false;
}

void Ingestor::skip_unmigrated_sources(std::vector<Source>& sources, IngestReport& report) {
  const storage::CursorStore& cursors = writer_.get_cursors();
  std::erase_if(sources, [&](const Source& source) {
    const auto cursor = unmigrated_sources_.find_cursor(source.path, cursors);
    if (!cursor || get_source_status(cursors.find(source.path), source.status) == SourceStatus::up_to_date)
      return false;
    const auto error = find_migration_error(*cursor, source.path);
    report.needs_migration |= !error;
    const std::string warning = error.value_or(
        tl::format("source {} is not migrated yet; run 'transcript-lake backfill'", source.path));
    ++report.counters_by_runtime[source.adapter->runtime].failure_count;
    report.failed_paths.push_back(source.path);
    report.warnings.push_back(mask_message(warning, settings_.masking));
    return true;
  });
}

void Ingestor::read_stale_sources(std::vector<Source> sources, IngestReport& report) {
  std::vector<IngestTask> tasks;
  for (Source& source : sources) {
    IngestCounters& counters = report.counters_by_runtime[source.adapter->runtime];
    const auto cursor = writer_.get_cursors().find(source.path);
    const SourceStatus source_status = get_source_status(cursor, source.status);
    if (source_status == SourceStatus::up_to_date) {
      ++counters.skipped_count;
    } else if (source_status == SourceStatus::history && options_.is_streaming) {
      ++counters.history_count;
    } else {
      auto state = take_source_state(source.path);
      tasks.push_back({std::move(source), std::move(state)});
    }
  }
  sources = std::vector<Source>();
  if (options_.is_streaming) {
    add_unread_parent_sources(tasks, writer_.get_cursors(), sources_);
    report.retry_paths.append_range(
        defer_orphans(tasks, writer_.get_cursors(), writer_.get_catalog(), pipeline_.get_ignore_filter()));
  }
  sort_parents_first(tasks, writer_.get_catalog(), options_.fork_depths);
  pipeline_.run(std::move(tasks), report);
}

void Ingestor::commit_segment_files(std::span<const std::string> segments, IngestReport& report) {
  if (segments.empty() || options_.tama_mode == tama::Mode::skip) return;
  bool should_acknowledge = options_.tama_mode != tama::Mode::store_only;
  if (should_acknowledge) {
    const auto binding_warning =
        tama::bind_to_segments(writer_, ready_directory_, sources_.get_home().directory, options_.tama_mode);
    should_acknowledge = !binding_warning;
    if (binding_warning && !std::exchange(has_reported_binding_, true))
      report.warnings.push_back(*binding_warning);
  }
  ingest_segments(
      segments, writer_, secrets_, settings_,
      {ready_directory_, should_acknowledge, options_.is_streaming ? kIdleTimeout : 0, options_.stop_flag},
      report);
}

void Ingestor::commit_ready_segments(IngestReport& report) {
  std::vector<std::string> segments;
  try {
    segments = adapters::list_segments(ready_directory_);
  } catch (const IoError&) {
    return;  // `ready_directory_` is also a source root, so the source listing has reported this error.
  }
  commit_segment_files(segments, report);
}

// The events remain stored. If a source reappears, its event ids prevent duplicates.
void Ingestor::remove_deleted_source_cursors(const adapters::SourceListing& listing) {
  std::vector<std::pair<std::string, storage::Cursor>> deleted_cursors;
  std::set<std::string> anonymous_keys;
  const auto has_ignore_marks = [](const storage::Cursor& cursor) {
    return cursor.metadata && !cursor.metadata->ignore_marks.empty();
  };
  writer_.get_cursors().for_each([&](const std::string& path, const storage::Cursor& cursor) {
    if (cursor.state == State::json_record || cursor.state == State::unmigrated) return;
    if (storage::CursorStore::is_anonymous_key(path)) {
      if (!has_ignore_marks(cursor)) anonymous_keys.insert(path);
    } else if (!std::ranges::binary_search(listing.sources, path, {}, &Source::path) &&
               is_known_absent(path)) {
      deleted_cursors.emplace_back(path, cursor);
    }
  });
  for (const auto& [path, cursor] : deleted_cursors) {
    // Retain the ignore marks, which exclude sub-agents whose sources outlive their parent's source.
    has_ignore_marks(cursor) ? writer_.get_cursors().set_anonymous(path, cursor)
                             : writer_.get_cursors().set(path, std::nullopt);
  }
  if (anonymous_keys.empty() || !options_.runtime.empty() || !listing.errors.empty()) return;
  for (const Source& source : listing.sources)
    anonymous_keys.erase(storage::CursorStore::get_anonymous_key(source.path));
  for (const std::string& key : anonymous_keys) writer_.get_cursors().set(key, std::nullopt);
}

// Parses the most recently modified large sources in advance, to reduce the latency of their next append.
void Ingestor::warm_up_sources(std::vector<Source> sources) {
  constexpr std::size_t kMaxSourceCount = 16;
  std::uint64_t remaining_bytes = 256 << 20;
  std::ranges::sort(sources, std::greater(), [](const Source& source) { return source.status.mtime_ms; });
  std::vector<IngestTask> tasks;
  for (Source& source : sources) {
    const auto cursor = writer_.get_cursors().find(source.path);
    const bool is_slow_to_read = source.status.size > adapters::PassOptions{}.chunk_bytes;
    if (!is_slow_to_read || source.status.size > remaining_bytes || tasks.size() == kMaxSourceCount) continue;
    if (get_source_status(cursor, source.status) != SourceStatus::up_to_date ||
        cursor->state != State::complete)
      continue;
    if (std::ranges::contains(cached_sources_, source.path, &CachedSource::path)) continue;
    remaining_bytes -= source.status.size;
    tasks.push_back({std::move(source)});
  }
  IngestReport discarded_report;
  pipeline_.run(std::move(tasks), discarded_report);
}

std::shared_ptr<SourceState> Ingestor::take_source_state(const std::string& path) {
  const auto entry = std::ranges::find(cached_sources_, path, &CachedSource::path);
  if (entry == cached_sources_.end()) return nullptr;
  auto state = std::move(entry->state);
  cached_sources_.erase(entry);
  return state;
}

void Ingestor::cache_source_state(const IngestTask& task) {
  if (!options_.is_streaming || !is_active(task.source)) return;
  cached_sources_.push_front({task.source.path, task.state, task.source.status.size});
  if (cached_sources_.size() <= kMaxCachedSources) return;
  // Evict the smallest source in the least recently read half, since it is the cheapest to reread.
  const auto older_half = std::next(cached_sources_.begin(), kMaxCachedSources / 2);
  cached_sources_.erase(std::ranges::min_element(older_half, cached_sources_.end(), {}, &CachedSource::size));
}

bool Ingestor::propagate_secrets(PropagateFunction propagate) {
  bool has_changed_rows = false;
  run_with_lease([&] { has_changed_rows = propagate(writer_, secrets_, settings_); });
  return has_changed_rows;
}

void Ingestor::checkpoint() {
  run_with_lease([&] {
    writer_.get_projection().sort_files(writer_);
    writer_.checkpoint();
  });
}

void Ingestor::start_checkpoint() {
  run_with_lease([&] {
    if (!is_checkpoint_running() && has_unsaved_changes()) writer_.start_checkpoint();
  });
}

void Ingestor::release_memory() {
  pipeline_.release_memory();
  cached_sources_.remove_if(
      [](const CachedSource& cached_source) { return is_known_absent(cached_source.path); });
  if (!needs_rescan_) writer_.get_catalog().store.release_memory();
}

}  // namespace tl::ingest
