#include "ingest/pipeline.hpp"

#include <cerrno>

#include "adapters/common/line_reader.hpp"
#include "adapters/hooks/hooks.hpp"
#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/term/format_count.hpp"
#include "base/text.hpp"
#include "ingest/prefetch.hpp"

namespace tl::ingest {
namespace {

constexpr std::size_t kChunkBytes = adapters::PassOptions{}.chunk_bytes;

}  // namespace

std::string get_partition_name(std::string_view source_key) {
  const Sha256 digest = sha256(source_key);
  return "part-" + to_hex(std::span(digest).first(6));
}

std::string get_session_partition_name(const adapters::Source& source, std::string_view session) {
  return get_partition_name(source.adapter->should_partition_by_session ? concat({source.path, "\n", session})
                                                                        : source.path);
}

bool has_one_session(const adapters::Source& source) {
  return !source.adapter->should_partition_by_session && source.adapter != &adapters::kHooks;
}

Pipeline::Pipeline(storage::Writer& writer, SecretRegistry& secrets, const Settings& settings,
                   PipelineOptions options)
    : writer_(writer),
      secrets_(secrets),
      settings_(settings),
      options_(std::move(options)),
      deduplicator_(settings) {}

Pipeline::~Pipeline() = default;

void Pipeline::run(std::vector<IngestTask> tasks, IngestReport& report) {
  tasks_ = std::move(tasks);
  read_states_.assign(tasks_.size(), {});
  report_ = &report;
  processed_bytes_ = total_bytes_ = 0;
  std::uint64_t unread_bytes = 0;
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    const IngestTask& task = tasks_[index];
    total_bytes_ += task.source.status.size;
    const storage::Cursor cursor = writer_.get_cursors().find(task.source.path).value_or(storage::Cursor{});
    if (cursor.metadata) read_states_[index].progress.resume_token = cursor.metadata->resume_token;
    const std::uint64_t start_offset = task.state ? cursor.offset : 0;
    unread_bytes += task.source.status.size - std::min(start_offset, task.source.status.size);
  }
  // Use one thread for a small append, which finishes faster than another thread can start.
  const auto thread_count =
      static_cast<unsigned>(std::min<std::uint64_t>(get_worker_count(), 1 + unread_bytes / kChunkBytes));
  while (workers_.size() < thread_count) workers_.emplace_back(settings_, secrets_);
  while (chunks_.size() < get_slot_count(thread_count)) chunks_.emplace_back();
  run_stages(*this, tasks_.size(), thread_count);
  secrets_.end_run();
  tasks_ = std::vector<IngestTask>();
  read_states_ = std::vector<ReadState>();
}

void Pipeline::release_memory() {
  workers_.clear();
  write_stage_encoder_.reset();
  chunks_.clear();
}

void Pipeline::begin_source(IngestTask& task, ReadState& read_state) const {
  // Stat the source before reading it, so that the cursor never covers unread data.
  task.source.status = task.source.adapter->get_status(task.source.path).value_or(task.source.status);
  const double age_ms = static_cast<double>(now()) - task.source.status.mtime_ms;
  read_state.is_idle = options_.is_final_read || std::abs(age_ms) >= kIdleTimeout;
  const adapters::PassOptions pass{.is_idle = read_state.is_idle,
                                   .resume_token = read_state.progress.resume_token};
  if (!task.state || !task.state->reader->begin_pass(pass)) {
    task.state = std::make_shared<SourceState>(task.source);
    task.state->reader->begin_pass(pass);
  }
  read_state.initial_malformed_count = task.state->emitter.problems.malformed_count;
  read_state.initial_oversized_count = task.state->emitter.problems.oversized_count;
}

bool Pipeline::read_chunk(std::size_t source_index, std::size_t slot, unsigned worker) {
  IngestTask& task = tasks_[source_index];
  ReadState& read_state = read_states_[source_index];
  Chunk& chunk = chunks_[slot];
  adapters::ReaderWorkspace& workspace = workers_[worker].workspace;
  chunk.task_index = source_index;
  chunk.batch.clear();
  chunk.is_last = true;
  try {
    if (!std::exchange(read_state.is_started, true)) {
      // Each started source occupies a chunk, so no other worker can be accessing the task at
      // `prefetch_index` yet.
      if (const std::size_t prefetch_index = source_index + chunks_.size() + 1;
          prefetch_index < tasks_.size())
        prefetch_file(tasks_[prefetch_index].source.path, 4 * kChunkBytes);
      begin_source(task, read_state);
    }
    adapters::Emitter& emitter = task.state->emitter;
    emitter.set_output_batch(chunk.batch, static_cast<Millis>(task.source.status.mtime_ms));
    chunk.is_last = !task.state->reader->read_chunk(workspace, emitter);
    if (chunk.is_last && read_state.is_idle) emitter.finish();
    if (chunk.is_last) read_state.progress = task.state->reader->end_pass();
  } catch (const Error& error) {
    chunk.is_last = true;
    const auto* const io_error = dynamic_cast<const IoError*>(&error);
    read_state.is_deleted = is_known_absent(task.source.path);
    read_state.needs_retry =
        dynamic_cast<const FileLockedError*>(&error) != nullptr ||
        (io_error != nullptr && io_error->get_errno() != EACCES && io_error->get_errno() != EISDIR);
    read_state.error = error.what();
  } catch (const std::bad_alloc&) {
    chunk.is_last = true;
    chunk.batch = {};  // Its last event may be incomplete.
    std::ignore = std::exchange(workspace, {});
    read_state.needs_retry = true;
    read_state.error = tl::format("cannot read {}: out of memory", task.source.path);
  }
  if (task.state) {
    chunk.stem_hash = sha256(task.state->emitter.file_stem);
    task.state->context_tracker.annotate_batch(task.source.adapter->runtime, chunk.batch, workspace.parser);
  }
  if (workspace.buffer.capacity() > 16 * kChunkBytes) std::ignore = std::exchange(workspace, {});
  return !chunk.is_last;
}

bool Pipeline::deduplicate_chunk(std::size_t slot) {
  Chunk& chunk = chunks_[slot];
  const IngestTask& task = tasks_[chunk.task_index];
  chunk.deduplication_result.events.clear();
  chunk.deduplication_result.inherited_events.clear();
  chunk.deduplication_result.tombstones.clear();
  if (!task.state) return false;
  const Deduplicator::Request request{writer_.get_catalog(), task.source.adapter->runtime, chunk.batch,
                                      task.state->deduplication_state, chunk.deduplication_result};
  deduplicator_.deduplicate_batch(request, chunk.is_last && read_states_[chunk.task_index].is_idle);
  return writer_.needs_checkpoint();
}

void Pipeline::encode_chunk(std::size_t slot, unsigned worker) {
  Chunk& chunk = chunks_[slot];
  RowEncoder& encoder = workers_[worker].encoder;
  chunk.ledger_lines.clear();
  for (const storage::SessionTombstone& tombstone : chunk.deduplication_result.tombstones)
    chunk.ledger_lines.add(tombstone);
  for (const model::Event& event : chunk.deduplication_result.inherited_events)
    encoder.find_inherited_secrets(event);
  encode_rows(chunk, encoder);
}

void Pipeline::encode_rows(Chunk& chunk, RowEncoder& encoder) {
  const IngestTask& task = tasks_[chunk.task_index];
  chunk.secrets_version = secrets_.get_version();
  chunk.rows.reset(task.source.adapter->runtime, writer_.get_projection().get_projector());
  std::string_view hashed_session;
  for (const model::Event& event : chunk.deduplication_result.events) {
    // The file name of a multi-session source does not identify a session, so hash the session id instead.
    if (task.source.adapter->should_partition_by_session && event.session != hashed_session) {
      chunk.stem_hash = sha256(hashed_session = event.session);
    }
    encoder.encode(event, chunk.batch, chunk.stem_hash, chunk.rows);
  }
  chunk.mask_counts = encoder.take_mask_counts();
  chunk.found_secrets = encoder.take_found_secrets();
}

// Chunks are encoded concurrently, so `chunk` may contain a secret that it or an earlier chunk revealed
// afterwards. It is then encoded again, before anything is written.
void Pipeline::update_secrets(Chunk& chunk) {
  const adapters::Source& source = tasks_[chunk.task_index].source;
  const std::string_view runtime = source.adapter->runtime;
  const auto compute_key = [&](std::string_view session_runtime, std::string_view session) {
    return storage::compute_session_key(session_runtime, session_masker_(session).text.get_view());
  };
  for (const model::Event& event : chunk.deduplication_result.events) {
    const std::string_view parent =
        event.type == model::Type::meta ? chunk.batch.find_extra(event, "parent_session_id").text : "";
    if (parent.empty()) continue;
    secrets_.add_parent(
        compute_key(runtime, event.session),
        compute_key(get_non_empty(chunk.batch.find_extra(event, "parent_runtime").text, runtime), parent));
  }
  if (secrets_.has_session_secrets()) {
    for (const storage::RowBuffer::RowRange& range : chunk.rows.get_ranges())
      secrets_.load_session(storage::compute_session_key(runtime, range.session), &source);
  }
  for (const FoundSecret& secret : chunk.found_secrets) {
    secrets_.add_secret(secret, runtime,
                        secret.lake_id == 0 ? get_session_partition_name(source, secret.session) : "");
  }
  if (!secrets_.is_outdated(chunk.rows.get_lines(), chunk.secrets_version)) return;
  if (!write_stage_encoder_) write_stage_encoder_.emplace(settings_, secrets_);
  encode_rows(chunk, *write_stage_encoder_);
}

void Pipeline::write_chunk(std::size_t slot) {
  Chunk& chunk = chunks_[slot];
  IngestTask& task = tasks_[chunk.task_index];
  update_secrets(chunk);
  chunk.batch.clear();
  writer_.append(chunk.ledger_lines);
  writer_.append(
      chunk.rows, [&](std::string_view session) { return get_session_partition_name(task.source, session); },
      chunk.deduplication_result.fills_gap ? storage::RowPosition::in_gap : storage::RowPosition::at_end);
  report_->counters_by_runtime[task.source.adapter->runtime] +=
      {.event_count = chunk.deduplication_result.events.size(),
       .written_bytes = chunk.rows.get_lines().size(),
       .mask_counts = chunk.mask_counts};
  report_progress(task, read_states_[chunk.task_index], chunk.is_last);
  if (!chunk.is_last) return;
  finish_source(task, read_states_[chunk.task_index]);
  task = {};
}

void Pipeline::report_progress(const IngestTask& task, ReadState& read_state, bool is_last) {
  const std::uint64_t remaining_bytes = task.source.status.size - read_state.reported_bytes;
  const std::uint64_t chunk_bytes =
      is_last ? remaining_bytes : std::min<std::uint64_t>(remaining_bytes, kChunkBytes);
  read_state.reported_bytes += chunk_bytes;
  processed_bytes_ += chunk_bytes;
  if (options_.on_progress) options_.on_progress(std::min(processed_bytes_, total_bytes_), total_bytes_);
}

model::ParseProblems Pipeline::get_masked_problems(const IngestTask& task,
                                                   const ReadState& read_state) const {
  model::ParseProblems problems;
  if (task.state) problems = task.state->emitter.problems;
  for (const auto& [type, count] : std::exchange(problems.unknown_type_counts, {})) {
    problems.unknown_type_counts[mask_message(type, settings_.masking)] += count;
  }
  if (!read_state.error.empty()) problems.error = mask_message(read_state.error, settings_.masking);
  return problems;
}

void Pipeline::finish_source(IngestTask& task, const ReadState& read_state) {
  using State = storage::Cursor::State;
  const std::string& path = task.source.path;
  if (read_state.is_deleted) return;
  IngestCounters& counters = report_->counters_by_runtime[task.source.adapter->runtime];
  const model::ParseProblems problems = get_masked_problems(task, read_state);
  const bool has_failed = !problems.error.empty();
  if (has_failed) {
    ++counters.failure_count;
    report_->warnings.push_back(problems.error);
    report_->failed_paths.push_back(path);
    if (read_state.needs_retry) report_->retry_paths.push_back(path);
  }

  const bool has_deferred_events =
      !has_failed && !read_state.is_idle &&
      (task.state->deduplication_state.inherited_range || task.state->emitter.has_deferred_events());
  const bool is_incomplete = read_state.progress.needs_retry || has_deferred_events;
  storage::Cursor cursor =
      storage::Cursor::from_status(has_failed || is_incomplete ? State::pending : State::complete,
                                   task.source.status, read_state.progress.offset);
  // Keep the previous marks: a reader that resumes from a token does not revisit earlier ignored sessions.
  const auto previous_cursor = writer_.get_cursors().find(path);
  storage::IgnoreMarks marks = previous_cursor && previous_cursor->metadata
                                   ? previous_cursor->metadata->ignore_marks
                                   : storage::IgnoreMarks();
  if (task.state) marks.insert_range(task.state->deduplication_state.ignore_marks);
  if (problems != model::ParseProblems{} || !read_state.progress.resume_token.empty() || !marks.empty()) {
    cursor.metadata = std::make_shared<storage::Cursor::Metadata>(
        problems, "", read_state.progress.resume_token, std::move(marks));
  }
  if (task.state && task.state->deduplication_state.has_forgotten_events && has_one_session(task.source)) {
    writer_.get_cursors().set_anonymous(path, std::move(cursor));
  } else {
    writer_.get_cursors().set(path, std::move(cursor));
  }
  if (has_failed) return;

  ++counters.file_count;
  counters.malformed_count += problems.malformed_count - read_state.initial_malformed_count;
  if (problems.oversized_count > read_state.initial_oversized_count) {
    report_->warnings.push_back(mask_message(
        tl::format("skipped {} of over {} MiB in {}",
                   term::format_count(problems.oversized_count - read_state.initial_oversized_count, "line"),
                   adapters::kMaxLineBytes >> 20, path),
        settings_.masking));
  }
  if (is_incomplete) report_->retry_paths.push_back(path);
  if (options_.on_source_read) options_.on_source_read(task);
}

}  // namespace tl::ingest
