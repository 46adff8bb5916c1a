#include "ingest/deduplicator.hpp"

#include <ranges>
#include <utility>

namespace tl::ingest {

using model::Event;

Deduplicator::Deduplicator(const Settings& settings)
    : session_masker_(settings.masking),
      agent_masker_(settings.masking),
      project_masker_(settings.masking),
      title_masker_(settings.masking),
      usage_key_masker_(settings.masking),
      filter_(settings) {}

void Deduplicator::begin_request(const Request& request) {
  request_ = &request;
  request.result.events.clear();
  request.result.inherited_events.clear();
  request.result.fills_gap = false;
  request.result.tombstones.clear();
  filter_.set_catalog(request.catalog, request.runtime);
  thread_key_ = 0;
  is_thread_dirty_ = false;
}

void Deduplicator::deduplicate_batch(const Request& request, bool is_source_end) {
  begin_request(request);
  request.catalog.events.prefetch(request.batch.events | std::views::transform(&Event::id));
  for (Event& event : request.batch.events) {
    if (event.is_attached && !attach_event(event)) continue;
    filter_.assign_project(event, request.batch);
    if (apply_exclusions(event)) continue;
    resolve_copy(event) ? deduplicate_event(event) : request.result.inherited_events.push_back(event);
  }
  // Keep the range open, so that a longer range is recorded if more copied events are appended.
  if (auto open_range = request.state.inherited_range; is_source_end && open_range) {
    emit_inherited_event();
    request.state.inherited_range = std::move(open_range);
  }
  save_thread();
}

void Deduplicator::select_missing_events(const Request& request) {
  begin_request(request);
  for (const Event& event : request.batch.events) {
    const auto location = request.catalog.events.get(event.id);
    const bool is_missing =
        !location || (location->thread != 0 && location->seq == storage::EventLocation::kNoSeq);
    if (is_missing && !apply_exclusions(event)) accept_event(event);
  }
  save_thread();
}

// The catalog is rebuilt from stored rows, so thread keys must be computed from the masked ids.
void Deduplicator::load_thread(std::string_view session, std::string_view agent) {
  if (thread_key_ != 0 && session == thread_session_ && agent == thread_agent_) return;
  save_thread();
  thread_session_ = session;
  thread_agent_ = agent;
  const std::string_view stored_session = session_masker_(session).text.get_view();
  const std::string_view stored_agent = agent_masker_(agent).text.get_view();
  thread_key_ = storage::compute_thread_key(request_->runtime, stored_session, stored_agent);
  thread_ = request_->catalog.find_thread(thread_key_)
                .value_or(storage::ThreadRecord::create(request_->runtime, stored_session, stored_agent));
  thread_has_copied_history_ =
      agent.empty() && request_->catalog.has_copied_history(request_->runtime, session);
}

void Deduplicator::save_thread() {
  if (std::exchange(is_thread_dirty_, false)) request_->catalog.set_thread(thread_key_, thread_);
}

bool Deduplicator::apply_exclusions(const Event& event) {
  DeduplicationState& state = request_->state;
  const auto exclusion = filter_.find_exclusion(event, request_->batch, state.ignore_marks);
  state.has_forgotten_events = state.has_forgotten_events || exclusion.is_forgotten();
  if (!exclusion.forgotten_session) return static_cast<bool>(exclusion);
  const Key session = *exclusion.forgotten_session;
  if (exclusion.is_newly_forgotten)
    request_->result.tombstones.emplace_back(session).apply_to_catalog(request_->catalog);
  if (event.is_copy || event.is_attached) return true;
  // New events of a forgotten session need tombstones so that its forks do not store them. Events before its
  // first tombstoned non-meta event get none: they are a fork header or the parent session's history.
  const auto location = request_->catalog.events.get(event.id);
  if (event.type != model::Type::meta && location == storage::EventLocation::make_tombstone(session))
    state.has_reached_tombstone = true;
  if (state.has_reached_tombstone && !location) add_event_tombstone(event, session);
  return true;
}

void Deduplicator::add_event_tombstone(const Event& event, Key session) {
  std::vector<storage::SessionTombstone>& tombstones = request_->result.tombstones;
  if (tombstones.empty() || tombstones.back().session != session) tombstones.push_back({session});
  tombstones.back().ids.push_back(event.id);
  storage::SessionTombstone{session, {event.id}}.apply_to_catalog(request_->catalog);
}

// Moves `event` to the session of its `target_event_id`. Returns false if the target is not stored.
bool Deduplicator::attach_event(Event& event) {
  model::EventBatch& batch = request_->batch;
  const auto target_id = Key::from_hex(batch.find_extra(event, "target_event_id").text);
  const auto target = request_->catalog.events.get(target_id.value_or(Key{}));
  if (!target || target->thread == 0) return false;
  load_thread(event.session, event.agent);
  if (target->thread == thread_key_) {
    event.is_attached = false;
    return true;
  }
  const storage::ThreadRecord target_thread =
      request_->catalog.find_thread(target->thread).value_or(storage::ThreadRecord{});
  if (target_thread.get_session_id().empty()) return false;
  event.session = batch.copy_to_arena(target_thread.get_session_id());
  event.time = target_thread.last_time;
  // Clear the fields that describe the session whose source contained the event.
  event.agent = event.project = {};
  event.extra_count = 0;
  return true;
}

// Assigns content ids to copied events, and to an original that arrives after its copy. Returns false if
// `event` is a copy of history that is already stored or is excluded.
bool Deduplicator::resolve_copy(Event& event) {
  storage::Catalog& catalog = request_->catalog;
  ContentIdGenerator& content_ids = request_->state.content_ids;
  load_thread(event.session, event.agent);
  if (!event.is_copy) {
    if (!thread_has_copied_history_) return true;
    const Key id = content_ids.derive_id(request_->runtime, event.session, event);
    if (catalog.events.get(id) && !catalog.events.get(event.id)) replace_event_id(event, id, request_->batch);
    return true;
  }
  const CopyOrigin origin = CopyOrigin::read(event, request_->batch);
  if (origin.session.empty()) return true;
  replace_event_id(event, content_ids.derive_id(origin.runtime, origin.session, event), request_->batch);
  const auto original_thread =
      catalog.find_thread(storage::compute_thread_key(origin.runtime, origin.session, ""));
  if (original_thread && original_thread->prompt_count >= origin.prompt_count) return false;
  return !filter_.is_session_excluded(origin.runtime, origin.session);
}

// An earlier title can have the same id: the same text before a rename, or different text with the same
// shape.
void Deduplicator::assign_unique_title_id(Event& event) {
  if (thread_.title_hash == storage::ThreadRecord::kUnknownTitle ||
      thread_.title_hash == hash64(title_masker_(event.text).text.get_view()))
    return;
  while (request_->catalog.events.get(event.id).value_or(storage::EventLocation{}).thread == thread_key_)
    event.id = event.id.derive(0);
}

void Deduplicator::deduplicate_event(Event event) {
  load_thread(event.session, event.agent);
  if (event.is_current_title) assign_unique_title_id(event);
  const auto location = request_->catalog.events.get(event.id);
  if (location && location->thread != thread_key_) request_->result.inherited_events.push_back(event);
  if (location && location->thread == 0) {
    // Record the usage, or a later report for the same request would store the forgotten tokens.
    apply_usage_delta(event);
    return;
  }
  if (location) track_duplicate(event, *location);
  const bool adds_usage = apply_usage_delta(event);
  if (location && adds_usage) {
    convert_to_usage_event(event);
  } else if (location || (event.is_usage_only && !adds_usage)) {
    return;
  }
  if (!event.is_usage_only) emit_inherited_event();
  accept_event(event);
}

// A duplicate can carry the final token count of a response whose stored original has only the initial count.
void Deduplicator::convert_to_usage_event(Event& event) {
  const model::Usage total = *request_->catalog.usage.get(get_usage_key(event));
  event.id = event.id.derive(total.output).derive(total.get_tokens_in());
  // Copies of one record may name different requests with equal counts.
  while (request_->catalog.events.get(event.id)) event.id = event.id.derive(0);
  event.type = model::Type::meta;
  event.kind = "usage";
  event.text = event.tool = {};
  event.is_usage_only = true;
  const Event full_event = event;
  event.extra_count = 0;
  for (const std::string_view key : model::kPricingKeys) {
    if (const model::ExtraField extra = request_->batch.find_extra(full_event, key); !extra.key.empty())
      request_->batch.add_extra(event, extra);
  }
}

Key Deduplicator::get_usage_key(const Event& event) const {
  return storage::compute_usage_key(
      event.is_copy ? CopyOrigin::read(event, request_->batch).runtime : request_->runtime, event.usage_key);
}

// Replaces `event.usage` with its increase over the stored total. Returns false if there is no increase.
bool Deduplicator::apply_usage_delta(Event& event) {
  if (event.usage_key.empty()) return false;
  if (const auto hashed_key = hash_sensitive_usage_key(event.usage_key, usage_key_masker_))
    event.usage_key = request_->batch.copy_to_arena(*hashed_key);
  const Key key = get_usage_key(event);
  const model::Usage stored_usage = request_->catalog.usage.get(key).value_or(model::Usage{});
  if (!event.usage.is_newer_than(stored_usage)) {
    event.usage_key = {};
    return false;
  }
  request_->catalog.usage.put(key, event.usage);
  if (stored_usage.get_tokens_in() != 0) event.prompt_tokens = event.usage.get_tokens_in();
  event.usage -= stored_usage;
  return true;
}

// Updates the inherited range or the thread's `next_seq` for an event that is already stored. A usage-only
// event neither starts nor ends a range, because whether it is stored, and under which session, can differ
// between reads.
void Deduplicator::track_duplicate(const Event& event, storage::EventLocation location) {
  std::optional<CopiedEventRange>& open_range = request_->state.inherited_range;
  const bool has_seq = location.seq != storage::EventLocation::kNoSeq;
  const bool extends_range = open_range && open_range->parent_thread == location.thread &&
                             location.seq == open_range->through_seq + (has_seq ? 1 : 0);
  if (!extends_range && !event.is_usage_only) emit_inherited_event();

  if (location.thread == thread_key_) {
    // The source has no events for `[next_seq, location.seq)`. Advance `next_seq` so that new events do not
    // reuse that range.
    if (!has_seq || location.seq < thread_.next_seq) return;
    thread_.next_seq = location.seq;
    request_->catalog.mark_seq_used(thread_key_, thread_, location.seq);
    is_thread_dirty_ = true;
    return;
  }
  if (event.is_usage_only) {
    if (extends_range) open_range->through_seq = location.seq;
    return;
  }
  if (!extends_range) {
    const storage::ThreadRecord parent_thread =
        request_->catalog.find_thread(location.thread).value_or(storage::ThreadRecord{});
    if (!event.agent.empty() || parent_thread.get_session_id().empty()) return;
    open_range = CopiedEventRange{.parent_thread = location.thread,
                                  .parent_runtime = std::string(parent_thread.get_runtime()),
                                  .parent_session = std::string(parent_thread.get_session_id()),
                                  .from_seq = location.seq,
                                  .first_id = event.id,
                                  .session = std::string(event.session),
                                  .project = std::string(event.project),
                                  .is_sidechain = event.is_sidechain};
  }
  open_range->through_seq = location.seq;
  open_range->has_conversation = open_range->has_conversation || event.type != model::Type::meta;
  open_range->last_id = event.id;
  open_range->time = event.time;
  open_range->line = event.line;
}

void Deduplicator::emit_inherited_event() {
  if (!request_->state.inherited_range) return;
  const CopiedEventRange range = *std::exchange(request_->state.inherited_range, std::nullopt);
  model::EventBatch& batch = request_->batch;
  Event inherited_event{.id = Key::from_parts({request_->runtime, range.session, "inherited"})
                                  .derive(range.first_id.low)
                                  .derive(range.last_id.low),
                        .type = model::Type::meta,
                        .is_sidechain = range.is_sidechain,
                        .time = range.time,
                        .line = range.line,
                        .session = batch.copy_to_arena(range.session),
                        .project = batch.copy_to_arena(range.project),
                        .kind = "inherited"};
  if (!range.has_conversation || request_->catalog.events.get(inherited_event.id)) return;
  batch.add_extra(inherited_event,
                  {"parent_session_id", model::ExtraField::ValueType::text, range.parent_session});
  if (range.parent_runtime != request_->runtime)
    batch.add_extra(inherited_event,
                    {"parent_runtime", model::ExtraField::ValueType::text, range.parent_runtime});
  if (range.from_seq != storage::EventLocation::kNoSeq) {
    batch.add_extra(
        inherited_event,
        {"from_seq", model::ExtraField::ValueType::integer, {}, static_cast<std::int64_t>(range.from_seq)});
    batch.add_extra(inherited_event, {"through_seq",
                                      model::ExtraField::ValueType::integer,
                                      {},
                                      static_cast<std::int64_t>(range.through_seq)});
  }
  const std::string session = thread_session_;
  const std::string agent = thread_agent_;
  accept_event(inherited_event);
  load_thread(session, agent);
}

void Deduplicator::accept_event(Event event) {
  load_thread(event.session, event.agent);
  event.seq = thread_.next_seq;
  if (event.seq < thread_.end_seq) request_->result.fills_gap = true;
  request_->catalog.mark_seq_used(thread_key_, thread_, event.seq);
  storage::EventSummary summary{.type = model::get_type_name(event.type),
                                .kind = event.kind,
                                .agent = event.agent,
                                .project = project_masker_(event.project).text.get_view(),
                                .time = event.time};
  if (model::is_renamable_title(event.kind)) summary.title = title_masker_(event.text).text.get_view();
  if (event.kind == "inherited") {
    if (const model::ExtraField prompts = request_->batch.find_extra(event, "prompts"); !prompts.key.empty())
      summary.inherited_prompt_count = prompts.number;
  }
  if (event.is_copy) {
    const CopyOrigin origin = CopyOrigin::read(event, request_->batch);
    summary.original_runtime = origin.runtime;
    summary.original_session = origin.session;
  }
  request_->catalog.record_event(thread_, summary);
  is_thread_dirty_ = true;
  request_->catalog.events.put(event.id, {thread_key_, event.seq});
  request_->result.events.push_back(event);
}

}  // namespace tl::ingest
