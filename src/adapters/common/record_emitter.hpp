#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "adapters/emitter.hpp"

namespace tl::adapters {

/// Emits the events of one transcript record. Event ids derive from the record's id and a per-type index, so
/// they are stable if the client later removes a block of another type. Blank text produces no event.
class RecordEmitter {
 public:
  RecordEmitter(Emitter& out, Key id) : out_(&out), id_(id) {}

  /// Assigns the ids `id.with(0)`, `id.with(1)` and so on, to match the client that the record was copied
  /// from. Each event increments `next_index`, which must outlive this object.
  RecordEmitter& use_sequential_ids(std::uint64_t& next_index);
  /// Sets the model of subsequent events. `model` must outlive this object.
  RecordEmitter& set_model(std::string_view model);
  /// Attaches `usage` to the next event, or to a usage event that `finish` emits. Zero usage is ignored. If
  /// `key` is empty, the record counts as a separate request. `key` must outlive this object.
  RecordEmitter& set_usage(const Usage& usage, std::string_view key = {});
  /// Sets the `service_tier` and `speed` that are stored with the usage. Both must outlive this object.
  RecordEmitter& set_pricing(std::string_view service_tier, std::string_view speed);
  void finish();

  EventBuilder emit_meta(std::string_view kind) { return emit(Type::meta).set_kind(kind); }
  /// Emits `text` as a user prompt, or as a task in a sub-agent's thread. Leading and trailing elements added
  /// by the client or a wrapper, such as `<system-reminder>`, are emitted as injected context.
  void emit_prompt(std::string_view text);
  /// Emits a slash command that the client expanded: `expansion` as injected context, then `/name arguments`
  /// as the prompt.
  void emit_command(std::string_view name, std::string_view arguments, std::string_view expansion);
  void emit_injected(std::string_view text);
  void emit_assistant_text(std::string_view text) { emit_text(Type::assistant, text); }
  void emit_thinking(std::string_view text) { emit_text(Type::thinking, text); }
  EventBuilder emit_tool_call(std::string_view call_id, std::string_view tool, json::Value arguments);
  EventBuilder emit_tool_result(std::string_view call_id, std::string_view tool, std::string_view text);

  std::string& get_scratch_buffer() { return out_->get_scratch_buffer(); }

  /// Emits the leading `<tag>` elements of `text` as injected context, and returns the remaining text.
  std::string_view emit_leading_context(std::string_view text, std::string_view tag);

 private:
  Key allocate_id(Type type);
  EventBuilder emit(Type type);
  void emit_text(Type type, std::string_view text);
  void attach_usage(EventBuilder builder);

  Emitter* out_;
  Key id_;
  std::string_view model_;
  std::optional<Usage> pending_usage_;
  std::string_view usage_key_, service_tier_, speed_;
  std::uint64_t* next_index_ = nullptr;
  std::array<std::uint32_t, model::kTypeNames.size()> event_counts_by_type_{};
};

/// Parses a number or a numeric string, clamped so that sums of corrupt counts cannot overflow.
std::int64_t parse_token_count(json::Value count);
/// Subtracts the cached tokens from `usage.input`, for clients whose input count includes them.
Usage subtract_cached_input(Usage usage);

/// Distinguishes records with equal `base_id` by occurrence index. A fork's copy gets the same ids.
class OccurrenceCounter {
 public:
  Key make_unique_id(Key base_id) { return base_id.derive(counts_[base_id]++); }

 private:
  KeyMap<std::uint32_t> counts_;
};

/// The tool names of calls that have no result yet, for clients whose results omit the tool name.
class PendingToolCalls {
 public:
  void add_call(std::string_view call_id, std::string_view tool);
  /// Removes the call and returns its tool name, or an empty string if `call_id` is unknown.
  std::string take_tool_name(std::string_view call_id);

 private:
  std::vector<std::pair<std::uint64_t, std::string>> calls_;
};

/// Emits the `inherited` event for an import of `session` from `runtime`. The import covers that session's
/// history up to `out.get_time()`.
void emit_import_marker(Emitter& out, std::string_view runtime, std::string_view session);

/// Emits a `title` event for a client that stores only the session's current title.
void emit_title(Emitter& out, std::string_view title);

/// Emits title changes for a client that appends each title to its transcript.
class TitleLog {
 public:
  /// Emits a `title` event with a distinct id, unless `title` equals the previous title.
  void emit_change(Emitter& out, std::string_view title);

 private:
  std::uint64_t title_hash_ = 0;
  KeyMap<std::uint32_t> occurrence_counts_;
};

}  // namespace tl::adapters
