#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/time.hpp"
#include "mask/masker.hpp"
#include "model/usage.hpp"

// Events as passed from an adapter to the masker. Their text is NOT masked. docs/events.md documents the
// fields.
namespace tl::model {

enum class Type { user, assistant, thinking, tool_call, tool_result, meta, hook_decision };

inline constexpr std::array<std::string_view, 7> kTypeNames{
    "user", "assistant", "thinking", "tool_call", "tool_result", "meta", "hook_decision"};

constexpr std::string_view get_type_name(Type type) { return kTypeNames[static_cast<std::size_t>(type)]; }

/// Whether an event whose `event_type` is `type` and whose `extra.kind` is `kind` begins a turn.
constexpr bool is_prompt_or_task(std::string_view type, std::string_view kind) {
  return type == "user" || (type == "meta" && kind == "task");
}

/// Whether a client may overwrite the title in a `meta` event of `kind`.
constexpr bool is_renamable_title(std::string_view kind) {
  return kind == "title" || kind == "session_start";
}

/// One member of a stored event's `extra` object.
struct ExtraField {
  enum class ValueType { text, json, integer, boolean };

  std::string_view key;  ///< Not copied, so it must be a string literal.
  ValueType value_type{};
  std::string_view text;
  std::int64_t number = 0;
};

/// An empty string field is stored as null.
struct Event {
  Key id;
  Type type{};
  bool is_sidechain = false;
  bool is_usage_only = false;  ///< Stored only if `usage` exceeds the usage already stored under `usage_key`.
  bool is_copy = false;        ///< Copied from the session that the `original_*` extras identify.
  /// Belongs to the session of the event that the extra `target_event_id` identifies.
  bool is_attached = false;
  bool is_current_title = false;
  Millis time = 0;
  std::uint64_t line = 0;
  std::uint64_t seq = 0;  ///< Assigned during ingestion.
  std::string_view session, agent, project, kind, text, tool, model;
  std::string_view cwd;        ///< A sub-agent's working directory, if it differs from `project`.
  std::string_view usage_key;  ///< Empty if the event reports no usage.
  Usage usage;
  mask::TextContext context;  ///< Assigned during ingestion.
  /// The request's total input tokens. Assigned during ingestion if `usage` is reduced to a smaller delta.
  std::int64_t prompt_tokens = 0;
  std::uint32_t first_extra = 0;
  std::uint32_t extra_count = 0;
};

/// Events from one source, in order, and the arena that owns their strings.
class EventBatch {
 public:
  std::vector<Event> events;
  std::string scratch_buffer;

  std::string_view copy_to_arena(std::string_view text) { return arena_.copy_string(text); }
  /// Like `copy_to_arena`, but replaces invalid UTF-8, which file names and database values can contain.
  std::string_view copy_as_valid_utf8(std::string_view name);

  [[nodiscard]] std::span<const ExtraField> get_extras(const Event& event) const {
    return std::span(extras_).subspan(event.first_extra, event.extra_count);
  }
  /// Returns a default `ExtraField` if `event` has no extra named `key`.
  [[nodiscard]] ExtraField find_extra(const Event& event, std::string_view key) const;
  /// An event's extras are contiguous, so `event` must have none yet or own the most recently added one.
  void add_extra(Event& event, ExtraField extra);
  /// Appends a deep copy of `event`, which belongs to `source_batch`.
  Event& append_copy(const Event& event, const EventBatch& source_batch);
  void clear();

 private:
  std::vector<ExtraField> extras_;
  Arena arena_;
};

/// Sets the fields of a batch's last event. Copies strings, and omits empty, false and null extras.
class EventBuilder {
 public:
  explicit EventBuilder(EventBatch& batch) : batch_(&batch) {}

  EventBuilder set_text(std::string_view text) { return set_field(&Event::text, text); }
  EventBuilder set_tool(std::string_view name) { return set_field(&Event::tool, name); }
  EventBuilder set_model(std::string_view name) { return set_field(&Event::model, name); }
  EventBuilder set_kind(std::string_view name) { return set_field(&Event::kind, name); }
  /// Sets the text to `arguments`: a string verbatim, any other value serialized as JSON.
  EventBuilder set_arguments(json::Value arguments);
  EventBuilder set_call_id(std::string_view id) { return add_extra("call_id", id); }
  /// Stores the event in the session of the event `target`. It is dropped if the lake does not contain
  /// `target`.
  EventBuilder attach_to(Key target);
  /// Marks a title that the client overwrites in place. It is stored again, under a new id, whenever it
  /// differs from the session's latest title.
  EventBuilder mark_current_title();
  EventBuilder set_failed(bool has_failed) { return add_flag("is_error", has_failed); }

  /// `usage` is the cumulative usage under `key`; the lake stores the increase. If `key` is empty, the event
  /// counts as a separate request.
  EventBuilder set_usage(std::string_view key, const Usage& usage);

  EventBuilder add_extra(std::string_view key, std::string_view text);
  EventBuilder add_extra(std::string_view key, std::int64_t number);
  EventBuilder add_extra(std::string_view key, json::Value value);
  EventBuilder add_flag(std::string_view key, bool is_set);
  /// Adds the JSON text `serialized` under `key`, even if it is null or false.
  EventBuilder add_json_extra(std::string_view key, std::string_view serialized);

  [[nodiscard]] Event& get_event() const { return batch_->events.back(); }

 private:
  EventBuilder set_field(std::string_view Event::* field, std::string_view text);
  EventBuilder append_extra(ExtraField extra);

  EventBatch* batch_;
};

}  // namespace tl::model
