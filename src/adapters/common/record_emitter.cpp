#include "adapters/common/record_emitter.hpp"

#include <algorithm>
#include <ranges>

#include "adapters/common/content.hpp"
#include "base/text.hpp"

namespace tl::adapters {

namespace {

// Titles of one session that have the same `hash_text_shape` get the same id.
Key make_title_id(const Emitter& out, std::string_view title) {
  return out.make_id(out.session, "title").derive(hash_text_shape(title));
}

}  // namespace

RecordEmitter& RecordEmitter::use_sequential_ids(std::uint64_t& next_index) {
  next_index_ = &next_index;
  return *this;
}

RecordEmitter& RecordEmitter::set_model(std::string_view model) {
  model_ = model;
  return *this;
}

RecordEmitter& RecordEmitter::set_usage(const Usage& usage, std::string_view key) {
  if (usage != Usage{}) pending_usage_ = usage;
  usage_key_ = key;
  return *this;
}

RecordEmitter& RecordEmitter::set_pricing(std::string_view service_tier, std::string_view speed) {
  service_tier_ = service_tier;
  speed_ = speed;
  return *this;
}

void RecordEmitter::finish() {
  if (pending_usage_)
    attach_usage(out_->emit_usage("usage", id_.derive(UINT64_MAX), {}, {}).set_model(model_));
}

void RecordEmitter::attach_usage(EventBuilder builder) {
  builder
      .set_usage(usage_key_.empty() ? id_.to_hex() : std::string(usage_key_),
                 *std::exchange(pending_usage_, {}))
      .add_extra("service_tier", service_tier_)
      .add_extra("speed", speed_);
}

Key RecordEmitter::allocate_id(Type type) {
  if (next_index_ != nullptr) return id_.derive((*next_index_)++);
  const auto index = static_cast<std::size_t>(type);
  return id_.derive(std::uint64_t{event_counts_by_type_[index]++} * event_counts_by_type_.size() + index);
}

EventBuilder RecordEmitter::emit(Type type) {
  EventBuilder builder = out_->emit(type, allocate_id(type));
  if (!model_.empty()) builder.set_model(model_);
  if (pending_usage_) attach_usage(builder);
  return builder;
}

void RecordEmitter::emit_text(Type type, std::string_view text) {
  // In a copied record, an empty thinking block consumes an index, because the parent session has an event
  // for it.
  if (!trim(text).empty() || (next_index_ != nullptr && type == Type::thinking)) emit(type).set_text(text);
}

void RecordEmitter::emit_prompt(std::string_view text) {
  for (std::string_view context; !(context = take_leading_context(text)).empty();) emit_injected(context);
  std::vector<std::string_view> trailing_contexts;
  for (std::string_view context; !(context = take_trailing_context(text)).empty();)
    trailing_contexts.push_back(context);
  if (!trim(text).empty()) (out_->is_sidechain ? emit_meta("task") : emit(Type::user)).set_text(text);
  for (const std::string_view context : trailing_contexts | std::views::reverse) emit_injected(context);
}

void RecordEmitter::emit_command(std::string_view name, std::string_view arguments,
                                 std::string_view expansion) {
  emit_injected(expansion);
  emit_prompt(trim(concat({"/", name, " ", trim(arguments)})));
}

void RecordEmitter::emit_injected(std::string_view text) {
  if (!trim(text).empty()) emit_meta("injected").set_text(text);
}

EventBuilder RecordEmitter::emit_tool_call(std::string_view call_id, std::string_view tool,
                                           json::Value arguments) {
  return emit(Type::tool_call).set_tool(tool).set_arguments(arguments).set_call_id(call_id);
}

EventBuilder RecordEmitter::emit_tool_result(std::string_view call_id, std::string_view tool,
                                             std::string_view text) {
  return emit(Type::tool_result).set_tool(tool).set_text(text).set_call_id(call_id);
}

std::string_view RecordEmitter::emit_leading_context(std::string_view text, std::string_view tag) {
  while (starts_with_element(text, tag)) emit_injected(take_element(text, tag));
  return text;
}

std::int64_t parse_token_count(json::Value count) {
  const std::int64_t number =
      count.is_string() ? parse_integer(count.get_text()).value_or(0) : count.get_integer();
  return std::clamp<std::int64_t>(number, 0, 1'000'000'000'000);
}

Usage subtract_cached_input(Usage usage) {
  usage.input = std::max<std::int64_t>(usage.input - usage.cache_read - usage.cache_creation, 0);
  return usage;
}

void PendingToolCalls::add_call(std::string_view call_id, std::string_view tool) {
  // Bounded because a killed client leaves calls that never get a result.
  constexpr std::size_t kMaxPendingCalls = 512;
  if (calls_.size() == kMaxPendingCalls) calls_.erase(calls_.begin());
  calls_.emplace_back(hash64(call_id), tool);
}

std::string PendingToolCalls::take_tool_name(std::string_view call_id) {
  const std::uint64_t call_id_hash = hash64(call_id);
  for (std::size_t index = calls_.size(); index-- > 0;) {
    if (calls_[index].first != call_id_hash) continue;
    std::string tool = std::move(calls_[index].second);
    calls_.erase(calls_.begin() + static_cast<std::ptrdiff_t>(index));
    return tool;
  }
  return {};
}

void emit_import_marker(Emitter& out, std::string_view runtime, std::string_view session) {
  out.emit_meta("inherited", out.make_id(out.session, "inherited"))
      .add_extra("parent_session_id", session)
      .add_extra("parent_runtime", runtime);
}

void emit_title(Emitter& out, std::string_view title) {
  if (!trim(title).empty())
    out.emit_meta("title", make_title_id(out, title)).set_text(title).mark_current_title();
}

void TitleLog::emit_change(Emitter& out, std::string_view title) {
  if (trim(title).empty() || hash64(title) == std::exchange(title_hash_, hash64(title))) return;
  const Key id = make_title_id(out, title);
  const std::uint32_t occurrence = occurrence_counts_[id]++;
  out.emit_meta("title", occurrence == 0 ? id : id.derive(occurrence)).set_text(title);
}

}  // namespace tl::adapters
