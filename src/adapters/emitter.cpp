#include "adapters/emitter.hpp"

#include <algorithm>

#include "base/path.hpp"

namespace tl::adapters {
namespace {

constexpr std::size_t kMaxDeferredEvents = 1000;
constexpr std::size_t kMaxUnknownTypes = 32;
constexpr std::size_t kMaxTypeNameBytes = 200;

bool needs_immediate_output(const model::Event& event) {
  return event.type != Type::meta || !event.usage_key.empty();
}

}  // namespace

Emitter::Emitter(std::string_view runtime, std::string_view path)
    : file_stem(tl::get_file_stem(path)), runtime_(runtime) {}

void Emitter::set_time(std::optional<Millis> time) {
  if (!time) return;
  time_ = time;
  if (record_times != nullptr) record_times->push_back(*time);
  if (!first_time_) first_time_ = time;
}

Key Emitter::make_id(std::string_view client_id, std::string_view qualifier) const {
  return Key::from_parts({runtime_, client_id, qualifier});
}

Key Emitter::make_foreign_id(std::string_view runtime, std::string_view client_id) {
  return Key::from_parts({runtime, client_id, {}});
}

Key Emitter::make_occurrence_id(std::string_view label) {
  // The deduplicator derives a copied event's id from its content. Counting it here would shift the ids of
  // other events.
  if (copied_from && !copied_from->session.empty()) return {};
  const Key base_id = Key::from_parts({runtime_, session, agent, label}, time_.value_or(0));
  return base_id.derive(occurrence_counts_[base_id]++);
}

// Consecutive events nearly always have the same `field` value, so reuse the previous event's copy.
std::string_view Emitter::intern_field(std::string_view model::Event::* field, std::string_view text) {
  model::EventBatch& batch = has_started_output_ ? *batch_ : deferred_batch_;
  return !batch.events.empty() && batch.events.back().*field == text ? batch.events.back().*field
                                                                     : batch.copy_as_valid_utf8(text);
}

EventBuilder Emitter::emit(Type type, Key id) {
  model::EventBatch& batch = has_started_output_ ? *batch_ : deferred_batch_;
  batch.events.push_back({.id = id,
                          .type = type,
                          .is_sidechain = is_sidechain,
                          .is_copy = copied_from.has_value(),
                          .time = time_.value_or(has_started_output_ ? file_time_ : -1),
                          .line = line_,
                          .session = intern_field(&model::Event::session, session),
                          .agent = intern_field(&model::Event::agent, agent),
                          .project = intern_field(&model::Event::project, project)});
  if (!cwd.empty()) batch.events.back().cwd = batch.copy_as_valid_utf8(cwd);
  EventBuilder builder(batch);
  if (type == Type::user || branch != last_emitted_branch_ || version != last_emitted_version_) {
    last_emitted_branch_ = branch;
    last_emitted_version_ = version;
    builder.add_extra("git_branch", branch).add_extra("client_version", version);
  }
  if (project.empty()) builder.add_extra("project_digest", project_digest);
  if (copied_from) builder.add_extra("original_runtime", copied_from->runtime);
  if (copied_from && !copied_from->session.empty())
    builder.add_extra("original_session_id", copied_from->session)
        .add_extra("original_prompt_count", copied_from->prompt_count);
  return builder;
}

EventBuilder Emitter::emit_usage(std::string_view kind, Key id, std::string_view key, const Usage& usage) {
  const EventBuilder builder = emit_meta(kind, id).set_usage(key, usage);
  builder.get_event().is_usage_only = true;
  return builder;
}

void Emitter::count_unknown_type(std::string_view record_type) {
  auto& counts = problems.unknown_type_counts;
  auto counter = counts.find(record_type);
  if (counter == counts.end()) {
    const bool can_store_name = counts.size() < kMaxUnknownTypes && record_type.size() <= kMaxTypeNameBytes;
    counter = counts.emplace(can_store_name && !record_type.empty() ? record_type : "(other)", 0).first;
  }
  ++counter->second;
}

void Emitter::set_output_batch(model::EventBatch& batch, Millis file_time) {
  batch_ = &batch;
  file_time_ = file_time;
}

void Emitter::end_record() {
  if (has_started_output_) return;
  if ((time_ && !project.empty()) || deferred_batch_.events.size() > kMaxDeferredEvents ||
      std::ranges::any_of(deferred_batch_.events, needs_immediate_output)) {
    flush_deferred_events();
  }
}

// An attached event takes its time from its target, so a source with only attached events needs no timestamp.
bool Emitter::has_deferred_events() const {
  return !has_started_output_ && !deferred_batch_.events.empty() &&
         (time_ || std::ranges::any_of(deferred_batch_.events, &model::Event::is_attached));
}

void Emitter::finish() {
  if (has_deferred_events()) flush_deferred_events();
}

void Emitter::flush_deferred_events() {
  has_started_output_ = true;
  for (const model::Event& deferred_event : deferred_batch_.events) {
    model::Event& event = batch_->append_copy(deferred_event, deferred_batch_);
    if (event.time < 0) event.time = first_time_.value_or(file_time_);
    if (event.project.empty()) {
      event.project = batch_->copy_as_valid_utf8(project);
      event.session = batch_->copy_as_valid_utf8(session);
    }
  }
  deferred_batch_ = {};
}

}  // namespace tl::adapters
