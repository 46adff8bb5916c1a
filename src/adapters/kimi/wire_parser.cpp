#include "adapters/kimi/wire_parser.hpp"

#include "adapters/common/content.hpp"
#include "base/text.hpp"

namespace tl::adapters::kimi {
namespace {

constexpr std::string_view kLoopEvent = "context.append_loop_event";
constexpr std::size_t kMaxDeferredRecords = 200;

// Settings, tool schemas, and records that duplicate a message.
bool is_ignored_type(std::string_view type) {
  return is_one_of(type, {"turn.prompt", "turn.steer"}) ||
         starts_with_any(type, {"tools.", "tool_select.", "llm.", "prompt.", "changeNotifier.",
                                "environment.", "permission.", "plugin.", "full_compaction.",
                                "micro_compaction.", "mcp.", "token_counting.", "context.update_token_count",
                                "file_history.", "runtime.", "interruptionReminder.", "auto_review."});
}

bool is_metadata_type(std::string_view type) {
  return is_one_of(type, {"forked", "context.clear", "context.undo"}) ||
         starts_with_any(type, {"turn.", "subagent.", "plan_mode.", "plan.", "swarm_mode.", "tower_mode.",
                                "goal.", "task.", "cron.", "interaction."});
}

}  // namespace

void WireParser::on_record(json::Value record, std::string_view type, Emitter& out) {
  const json::Value event = record["event"];
  const std::string_view step_type = type == kLoopEvent ? event["type"].get_text() : "";
  if (step_type == "step.end")
    model_aliases_.record_model(model_alias_, event["model"].is_string()
                                                  ? event["model"].get_text()
                                                  : model_aliases_.find_model(model_alias_));
  if (type == "llm.request")
    model_aliases_.record_model(get_non_empty(record["modelAlias"].get_text(), model_alias_),
                                record["model"].get_text());
  if (step_type.starts_with("step.") || starts_with_any(type, {"turn.ended", "turn.cancel", "turn.prompt"})) {
    flush_deferred_records(out);
    is_in_step_ = step_type == "step.begin";
    if (is_in_step_) turn_state_ = TurnState::open;
  }
  if (is_ignored_type(type) || step_type.starts_with("step.")) return;
  if (is_in_step_ && type == "usage.record" && record["usageScope"].get_text() == "turn" && record["model"])
    model_alias_ = record["model"].get_text();
  if (deferred_records_.size() == kMaxDeferredRecords) flush_deferred_records(out);
  if (is_in_step_ && (has_deferred_records() || !model_aliases_.is_recorded(model_alias_))) {
    deferred_records_.add_record(record, out);
  } else {
    emit_record(record, type, out);
  }
}

void WireParser::flush_deferred_records(Emitter& out) {
  is_in_step_ = false;
  deferred_records_.replay(out,
                           [&](json::Value record) { emit_record(record, record["type"].get_text(), out); });
}

// Most records have no id, and in old versions a `uuid` can be a non-unique value such as `call_1`.
RecordEmitter WireParser::make_record_emitter(std::string_view type, std::string_view detail, Emitter& out) {
  const Key base_id = Key::from_parts({"kimi", out.agent, type, detail}, KeyHash()(id_scope_))
                          .derive(out.get_time().value_or(0));
  return {out, occurrence_counter_.make_unique_id(base_id)};
}

void WireParser::emit_record(json::Value record, std::string_view type, Emitter& out) {
  out.set_time(record["time"]);
  if (type == kLoopEvent) {
    on_loop_event(record["event"], out);
  } else if (type == "usage.record") {
    on_usage(record, out);
  } else if (type == "context.append_message") {
    on_message(record["message"], out);
  } else if (type == "context.apply_compaction") {
    const json::Value summary = record["summary"];
    make_record_emitter(type, "", out)
        .emit_meta("compaction")
        .set_text(
            get_content_text(summary.is_object() ? summary["content"] : summary, out.get_scratch_buffer()));
  } else if (type == "config.update" || type == "profile.bind") {
    if (record["modelAlias"]) model_alias_ = record["modelAlias"].get_text();
    if (out.project.empty())
      out.project =
          get_non_empty(record["environmentDisclosure"]["cwd"].get_text(), record["cwd"].get_text());
    out.emit_meta("config", out.make_occurrence_id(type)).add_extra("profile", record["profileName"]);
  } else if (type == "turn.ended" || type == "turn.cancel") {
    on_turn_end(record, type, out);
  } else if (is_metadata_type(type)) {
    make_record_emitter(type, "", out).emit_meta(type);
  } else {
    out.count_unknown_type(type);
  }
}

// Older versions write only `turn.cancel`, which can also concern a queued prompt or come between turns.
void WireParser::on_turn_end(json::Value record, std::string_view type, Emitter& out) {
  const std::string_view reason = record["reason"].get_text();
  const bool is_cancelled = type == "turn.ended"
                                ? reason == "cancelled"
                                : record["target"].get_text() != "queued" && turn_state_ == TurnState::open;
  RecordEmitter record_emitter = make_record_emitter(type, "", out);
  if (is_cancelled && std::exchange(turn_state_, TurnState::interrupted) != TurnState::interrupted) {
    record_emitter.emit_meta("interrupted");
  } else if (is_one_of(reason, {"failed", "blocked"})) {
    record_emitter.emit_meta("error").set_text(record["error"]["message"].get_text());
  } else {
    record_emitter.emit_meta(reason == "completed" && turn_state_ == TurnState::open ? "completed" : type);
  }
}

// Each `usage.record` is one request, regardless of its `usageScope`.
void WireParser::on_usage(json::Value record, Emitter& out) {
  const json::Value counts = record["usage"];
  const Usage usage{.input = parse_token_count(counts["inputOther"]),
                    .cache_creation = parse_token_count(counts["inputCacheCreation"]),
                    .cache_read = parse_token_count(counts["inputCacheRead"]),
                    .output = parse_token_count(counts["output"])};
  make_record_emitter("usage", std::to_string(usage.get_tokens_in()), out)
      .set_model(model_aliases_.find_model(get_non_empty(record["model"].get_text(), model_alias_)))
      .set_usage(usage)
      .finish();
}

// Only a session migrated from the older client has roles other than `user` here.
void WireParser::on_message(json::Value message, Emitter& out) {
  const std::string_view role = message["role"].get_text();
  const std::string_view text = get_content_text(message["content"], out.get_scratch_buffer());
  const std::string_view origin = message["origin"]["kind"].get_text();
  if (!std::exchange(has_message_, true))
    id_scope_ = id_scope_.derive(hash64(message["id"].get_text(), hash_text_shape(text)));
  RecordEmitter record_emitter = make_record_emitter(role, std::to_string(hash_text_shape(text)), out);
  if (role == "assistant" && origin.empty()) {
    record_emitter.emit_assistant_text(message["content"].get_text());
    for (const json::Value part : message["content"].get_items()) on_part(part, record_emitter);
    for (const json::Value call : message["toolCalls"].get_items()) {
      const json::Value function = call["function"] ? call["function"] : call;
      on_call(call["id"].get_text(), function["name"].get_text(), function["arguments"], record_emitter);
    }
  } else if (role == "tool") {
    on_result(message["toolCallId"].get_text(), message["content"], message["isError"].is_true(),
              record_emitter);
  } else if (role == "user" &&
             (is_one_of(origin, {"user", ""}) || message["origin"]["trigger"].get_text() == "user-slash")) {
    on_user_message(message, text, record_emitter);
  } else if (message["origin"]["name"].get_text() == "subagent") {
    record_emitter.emit_meta("task").set_text(text);
  } else {
    record_emitter.emit_meta("injected").set_text(role == "system" ? "" : text).add_extra("origin", origin);
  }
}

void WireParser::on_user_message(json::Value message, std::string_view text, RecordEmitter& record_emitter) {
  turn_state_ = TurnState::open;
  const json::Value origin = message["origin"];
  if (const json::Value skill = origin["skillName"])
    return record_emitter.emit_command(concat({"skill:", skill.get_text()}), origin["skillArgs"].get_text(),
                                       text);
  if (const json::Value command = origin["commandName"]) {
    return record_emitter.emit_command(concat({origin["pluginId"].get_text(), ":", command.get_text()}),
                                       origin["commandArgs"].get_text(), text);
  }
  // The message's first parts are the bodies of the activated skills, one part for each.
  std::string typed_text;
  if (std::size_t skill_count = origin["skillActivations"].size(); skill_count > 0) {
    for (const json::Value part : message["content"].get_items()) {
      skill_count > 0 ? record_emitter.emit_injected(get_block_text(part))
                      : append_line(typed_text, get_block_text(part));
      skill_count -= skill_count > 0 ? 1 : 0;
    }
    text = typed_text;
  }
  record_emitter.emit_prompt(record_emitter.emit_leading_context(
      record_emitter.emit_leading_context(text, "system"), "system-reminder"));
}

void WireParser::on_loop_event(json::Value event, Emitter& out) {
  const std::string_view type = event["type"].get_text();
  const std::string_view call_id = event["toolCallId"].get_text();
  RecordEmitter record_emitter =
      make_record_emitter(type, get_non_empty(event["uuid"].get_text(), call_id), out);
  if (type == "content.part") {
    on_part(event["part"], record_emitter.set_model(model_aliases_.find_model(model_alias_)));
  } else if (type == "tool.call") {
    on_call(call_id, event["name"].get_text(), event["args"],
            record_emitter.set_model(model_aliases_.find_model(model_alias_)));
  } else if (type == "tool.result") {
    on_result(call_id, event["result"]["output"], event["result"]["isError"].is_true(), record_emitter);
  } else {
    out.count_unknown_type(concat({"loop/", type}));
  }
}

void WireParser::on_part(json::Value part, RecordEmitter& record_emitter) {
  record_emitter.emit_thinking(part["think"].get_text());
  record_emitter.emit_assistant_text(get_block_text(part));
  if (!trim(get_block_text(part)).empty()) turn_state_ = TurnState::answered;
}

void WireParser::on_call(std::string_view id, std::string_view tool, json::Value arguments,
                         RecordEmitter& record_emitter) {
  turn_state_ = TurnState::open;
  pending_calls_.add_call(id, tool);
  record_emitter.emit_tool_call(id, tool, arguments);
}

void WireParser::on_result(std::string_view id, json::Value output, bool has_failed,
                           RecordEmitter& record_emitter) {
  turn_state_ = TurnState::open;
  record_emitter
      .emit_tool_result(id, pending_calls_.take_tool_name(id),
                        get_content_text(output, record_emitter.get_scratch_buffer()))
      .set_failed(has_failed);
}

}  // namespace tl::adapters::kimi
