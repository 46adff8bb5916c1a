#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "adapters/common/deferred_records.hpp"
#include "adapters/common/record_emitter.hpp"
#include "adapters/kimi/model_aliases.hpp"

namespace tl::adapters::kimi {

/// Converts one agent's wire records, except the `metadata` header, to events.
class WireParser {
 public:
  explicit WireParser(std::string config_path) : model_aliases_(std::move(config_path)) {}

  void set_creation_time(Millis creation_time) { id_scope_ = id_scope_.derive(creation_time); }
  void on_record(json::Value record, std::string_view type, Emitter& out);

  /// Requests use a model alias, and only the end of a step records the model. A step's records are deferred
  /// while the model of its alias is unknown.
  [[nodiscard]] bool has_deferred_records() const { return !deferred_records_.empty(); }
  void flush_deferred_records(Emitter& out);

 private:
  enum class TurnState { open, answered, interrupted };

  RecordEmitter make_record_emitter(std::string_view type, std::string_view detail, Emitter& out);

  void emit_record(json::Value record, std::string_view type, Emitter& out);
  void on_turn_end(json::Value record, std::string_view type, Emitter& out);
  void on_usage(json::Value record, Emitter& out);
  void on_message(json::Value message, Emitter& out);
  void on_user_message(json::Value message, std::string_view text, RecordEmitter& record_emitter);
  void on_loop_event(json::Value event, Emitter& out);
  void on_part(json::Value part, RecordEmitter& record_emitter);
  void on_call(std::string_view id, std::string_view tool, json::Value arguments,
               RecordEmitter& record_emitter);
  void on_result(std::string_view id, json::Value output, bool has_failed, RecordEmitter& record_emitter);

  // A hash of the agent's creation time and first message. Only a fork shares both, so it scopes the event
  // ids.
  Key id_scope_;
  bool has_message_ = false;
  std::string model_alias_;
  ModelAliases model_aliases_;
  bool is_in_step_ = false;
  TurnState turn_state_ = TurnState::answered;
  DeferredRecords deferred_records_;
  OccurrenceCounter occurrence_counter_;
  PendingToolCalls pending_calls_;
};

}  // namespace tl::adapters::kimi
