#include "model/event.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tl::model {
namespace {

std::string_view serialize_json(json::Value value) {
  thread_local std::string buffer;
  constexpr std::size_t kMaxRetainedCapacity = 1 << 20;
  buffer.clear();
  if (buffer.capacity() > kMaxRetainedCapacity) buffer.shrink_to_fit();
  value.append_to(buffer);
  return buffer;
}

// The upper bound is far above any real count, and low enough that sums of counts cannot overflow.
std::int64_t clamp_usage_count(std::int64_t count) {
  return std::clamp<std::int64_t>(count, 0, 1'000'000'000'000'000);
}

}  // namespace

std::string_view EventBatch::copy_as_valid_utf8(std::string_view name) {
  unsigned char combined_bits = 0;
  for (const char byte : name) combined_bits |= static_cast<unsigned char>(byte);
  return combined_bits < 0x80 ? copy_to_arena(name) : copy_to_arena(to_valid_utf8(name));
}

ExtraField EventBatch::find_extra(const Event& event, std::string_view key) const {
  const std::span<const ExtraField> extras = get_extras(event);
  const auto match = std::ranges::find(extras, key, &ExtraField::key);
  return match != extras.end() ? *match : ExtraField{};
}

void EventBatch::add_extra(Event& event, ExtraField extra) {
  if (event.extra_count++ == 0) event.first_extra = extras_.size();
  extra.text = copy_as_valid_utf8(extra.text);
  extras_.push_back(extra);
}

Event& EventBatch::append_copy(const Event& event, const EventBatch& source_batch) {
  Event& copied_event = events.emplace_back(event);
  for (const auto field : {&Event::session, &Event::agent, &Event::project, &Event::cwd, &Event::kind,
                           &Event::text, &Event::tool, &Event::model, &Event::usage_key}) {
    copied_event.*field = copy_to_arena(event.*field);
  }
  copied_event.first_extra = copied_event.extra_count = 0;
  for (const ExtraField& extra : source_batch.get_extras(event)) add_extra(copied_event, extra);
  return copied_event;
}

void EventBatch::clear() {
  events.clear();
  extras_.clear();
  arena_.clear();
}

EventBuilder EventBuilder::set_field(std::string_view Event::* field, std::string_view text) {
  get_event().*field = batch_->copy_to_arena(text);
  return *this;
}

EventBuilder EventBuilder::append_extra(ExtraField extra) {
  batch_->add_extra(get_event(), extra);
  return *this;
}

EventBuilder EventBuilder::set_arguments(json::Value arguments) {
  return set_text(arguments.is_string() || !arguments ? arguments.get_text() : serialize_json(arguments));
}

EventBuilder EventBuilder::attach_to(Key target) {
  get_event().is_attached = true;
  return add_extra("target_event_id", target.to_hex());
}

EventBuilder EventBuilder::mark_current_title() {
  get_event().is_current_title = true;
  return *this;
}

EventBuilder EventBuilder::set_usage(std::string_view key, const Usage& usage) {
  Usage& counts = get_event().usage = usage;
  counts.output = clamp_usage_count(counts.output);
  for (const UsageField& counter : kExtraUsageFields)
    counts.*counter.member = clamp_usage_count(counts.*counter.member);
  if (!key.empty()) return set_field(&Event::usage_key, key);
  thread_local std::string event_id_hex;
  event_id_hex.clear();
  get_event().id.append_hex(event_id_hex);
  return set_field(&Event::usage_key, event_id_hex);
}

EventBuilder EventBuilder::add_extra(std::string_view key, std::string_view text) {
  return text.empty() ? *this : append_extra({key, ExtraField::ValueType::text, text});
}

EventBuilder EventBuilder::add_extra(std::string_view key, std::int64_t number) {
  return append_extra({key, ExtraField::ValueType::integer, {}, number});
}

EventBuilder EventBuilder::add_extra(std::string_view key, json::Value value) {
  return value.is_string() || !value ? add_extra(key, value.get_text())
                                     : add_json_extra(key, serialize_json(value));
}

EventBuilder EventBuilder::add_flag(std::string_view key, bool is_set) {
  return is_set ? append_extra({key, ExtraField::ValueType::boolean, {}, 1}) : *this;
}

EventBuilder EventBuilder::add_json_extra(std::string_view key, std::string_view serialized) {
  return append_extra({key, ExtraField::ValueType::json, serialized});
}

}  // namespace tl::model
