// Codex CLI: <root>/YYYY/MM/DD/rollout-<time>-<thread>.jsonl, which the client moves, compresses and
// rewrites. Its migration generates new ids and its reverts reuse ordinals, so event ids derive from
// timestamps and occurrence counts.

#include "adapters/codex/companions.hpp"
#include "adapters/codex/fork.hpp"
#include "adapters/codex/outcome.hpp"
#include "adapters/codex/prompt.hpp"
#include "adapters/codex/usage.hpp"
#include "adapters/common/content.hpp"
#include "adapters/common/line_reader.hpp"
#include "adapters/common/record_emitter.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::codex {
namespace {

constexpr std::string_view kCompressedSuffix = ".zst";
constexpr std::string_view kImportedTurnPrefix = "external-import-turn-";

// Settings, progress, and events that duplicate a response item.
bool is_ignored_type(std::string_view type) {
  return type.ends_with("_end") || type.ends_with("_begin") ||
         starts_with_any(type, {"inter_agent_", "agent_reasoning", "collab_", "dynamic_tool"}) ||
         is_one_of(type, {"context_compaction", "guardian_assessment", "realtime_item", "retained_context",
                          "security_risk_score", "configuration_update"}) ||
         is_one_of(type,
                   {"additional_tools", "world_state", "ghost_snapshot", "context_compacted", "compaction",
                    "compaction_summary", "sub_agent_activity", "item_started", "entered_review_mode",
                    "exited_review_mode", "undo_completed", "view_image_tool_call"});
}

// When Codex migrates a rollout that has no turn events, it generates a pair around each prompt.
bool is_synthetic_turn(json::Value payload) {
  return is_one_of(payload["type"].get_text(), {"task_started", "task_complete"}) &&
         payload["turn_id"].get_text().starts_with("rollout-");
}

bool is_prompt(json::Value payload) {
  return payload["type"].get_text() == "user_message" || payload["item"]["type"].get_text() == "UserMessage";
}

// Whether a record continues the conversation. Such a record never occurs between a compaction summary and
// its `compacted` record.
bool is_conversation_record(std::string_view type, json::Value payload) {
  const std::string_view kind = payload["type"].get_text();
  return type == "response_item"
             ? kind != "reasoning" && !is_ignored_type(kind)
             : is_prompt(payload) || payload["item"]["type"].get_text() == "AgentMessage" ||
                   is_one_of(kind, {"agent_message", "task_started", "task_complete", "turn_aborted"});
}

class CodexParser final : public RecordParser {
 public:
  CodexParser(std::string path, Emitter& out) : path_(std::move(path)) {
    if (out.file_stem.ends_with(".jsonl")) out.file_stem = std::string(get_file_stem(out.file_stem));
    out.session = get_non_empty(parse_thread_id(path_), out.file_stem);
  }

  bool prepare_pass(bool can_wait, Emitter& out) override {
    if (!has_turn_ && !import_source_) {
      import_source_ = find_import_source(path_, out.session);
      out.is_fork = out.is_fork || import_source_;
      // Codex records an import in its ledger after it has written the rollout.
      if (can_wait && !import_source_ && starts_with_imported_turn()) return false;
    }
    thread_names_ = find_thread_names(path_, Freshness::current);
    if (has_header_) emit_new_names(out);
    return true;
  }

  void on_record(json::Value record, Emitter& out) override {
    const std::string_view type = record["type"].get_text();
    const json::Value payload = record["payload"];
    if (is_synthetic_turn(payload)) return;
    const auto previous_time = out.get_time();
    out.set_time(record["timestamp"]);
    // If earlier records have envelopes, a record without one is the payload of a truncated line.
    if (!payload) return has_envelopes_ ? out.count_unknown_type(type) : on_bare_record(type, record, out);
    has_envelopes_ = true;
    // History copied into a sub-agent has no reply events, and a server-side compaction writes no summary.
    if (pending_reply_ && type == "compacted" && (!fork_copy_ || !payload["message"].get_text().empty()))
      emit_pending_reply(Type::meta, out);
    if (pending_reply_ && (type == "compacted" || is_conversation_record(type, payload)))
      flush_deferred_records(out);
    if (fork_copy_)
      track_fork_copy(type, payload, out.get_time().value_or(0) - previous_time.value_or(0), out);

    if (type == "response_item") {
      on_item(payload, record["metadata"], out);
    } else if (type == "event_msg") {
      on_event(payload, record["ordinal"], out);
    } else if (type == "turn_context") {
      on_context(payload, out);
    } else if (type == "token_usage_record") {
      const std::string_view model = get_non_empty(payload["model"].get_text(), model_);
      const Usage usage = usage_counter_.on_usage_record(payload["usage"]);
      if (!fork_copy_) emit_response_usage(usage, payload["response_id"].get_text(), out).set_model(model);
    } else if (type == "session_meta") {
      on_header(payload, out);
    } else if (type == "compacted") {
      emit_meta("compacted", out).set_text(payload["message"].get_text());
    } else if (!is_ignored_type(type)) {
      out.count_unknown_type(type);
    }
  }

  [[nodiscard]] bool has_deferred_records() const override { return pending_reply_.has_value(); }
  void flush_deferred_records(Emitter& out) override { emit_pending_reply(Type::assistant, out); }

 private:
  enum class RequestSource : std::uint8_t { message, goal };

  // A reply without a matching `agent_message` event. It is a compaction summary if a `compacted` record
  // follows.
  struct PendingReply {
    Key id;
    std::optional<Millis> time;
    std::uint64_t line = 0;
    std::string text, model;
  };

  [[nodiscard]] bool starts_with_imported_turn() const {
    constexpr std::size_t kMaxHeaderBytes = 128 << 10;
    return File(path_).read_at(0, kMaxHeaderBytes).contains(concat({"\"", kImportedTurnPrefix, "1\""}));
  }

  static EventBuilder emit(Type type, Emitter& out) {
    return out.emit(type, out.make_occurrence_id(model::get_type_name(type)));
  }
  static EventBuilder emit_meta(std::string_view kind, Emitter& out) {
    return out.emit_meta(kind, out.make_occurrence_id(kind));
  }

  // The oldest rollout format has no envelopes and no `event_msg` records.
  void on_bare_record(std::string_view type, json::Value record, Emitter& out) {
    if (type.empty()) {
      if (record["id"]) on_header(record, out);
    } else if (type == "message" && record["role"].get_text() == "user") {
      const std::string_view text = get_content_text(record["content"], out.get_scratch_buffer());
      if (out.project.empty() && text.starts_with("<environment_context>"))
        out.project = get_element_text(text, "cwd");
      if (!starts_with_any(text, {"<environment_context>", "<user_instructions>"}))
        emit_prompt(record, {}, {}, out);
    } else {
      on_item(record, {}, out);
    }
  }

  void on_header(json::Value header, Emitter& out) {
    if (std::exchange(has_header_, true)) return;
    if (const std::string_view id = header["id"].get_text(); !id.empty()) out.session = id;
    out.project = header["cwd"].get_text();
    out.branch = header["git"]["branch"].get_text();
    out.version = header["cli_version"].get_text();
    const json::Value subagent = header["source"]["subagent"];
    out.is_sidechain = static_cast<bool>(subagent);

    const std::string_view forked_from = header["forked_from_id"].get_text();
    const std::string_view spawning_thread_id = get_non_empty(
        header["parent_thread_id"].get_text(), subagent["thread_spawn"]["parent_thread_id"].get_text());
    emit_meta("session_meta", out)
        .add_extra("originator", header["originator"].get_text())
        .add_extra("cli_version", out.version)
        .add_extra("source", header["source"])
        .add_extra("parent_session_id", get_non_empty(spawning_thread_id, forked_from));

    const json::Value history_base = header["history_base"];
    has_inherited_totals_ = static_cast<bool>(history_base);
    // A fork's first output can be a compaction summary that precedes any reply event, so assume that forks
    // have reply events.
    is_paginated_ = header["history_mode"].get_text() == "paginated";
    has_reply_events_ = is_paginated_ || !forked_from.empty() || history_base;
    if (!forked_from.empty() || history_base) fork_time_ = out.get_time();
    if (!forked_from.empty() && history_base) {
      emit_meta("inherited", out)
          .add_extra("parent_session_id", forked_from)
          .add_extra("until_ordinal", history_base["end_ordinal_exclusive"]);
    }
    emit_new_names(out);
    if (!forked_from.empty() && !history_base) {
      fork_copy_.emplace(header, out.session);
      out.is_fork = true;
    }
  }

  void track_fork_copy(std::string_view type, json::Value payload, Millis gap_ms, Emitter& out) {
    if (fork_copy_->contains_record(type, payload, gap_ms)) {
      out.copied_from = fork_copy_->get_parent_session();
      return;
    }
    if (pending_reply_) flush_deferred_records(out);
    out.copied_from.reset();
    emit_meta("inherited", out)
        .add_extra("parent_session_id", fork_copy_->get_parent_id())
        .add_extra("prompts", fork_copy_->get_prompt_count());
    fork_copy_.reset();
    unmatched_reply_event_count_ = 0;
    usage_counter_.on_turn_started();
  }

  void emit_new_names(Emitter& out) {
    const auto saved_parent = std::exchange(out.copied_from, std::nullopt);
    for (; emitted_name_count_ < thread_names_.size(); ++emitted_name_count_) {
      const auto& [text, time] = thread_names_[emitted_name_count_];
      const Key id = out.make_id(out.session, "name").derive(time.value_or(0)).derive(emitted_name_count_);
      model::Event& title = out.emit_meta("title", id).set_text(text).get_event();
      title.time = time.value_or(title.time);
      title.line = 1;
    }
    out.copied_from = saved_parent;
  }

  void on_context(json::Value context, Emitter& out) {
    if (context["model"].is_string()) model_ = context["model"].get_text();
    if (context["service_tier"].get_type() != json::Type::missing)
      service_tier_ = context["service_tier"].get_text();
    if (out.project.empty()) out.project = context["cwd"].get_text();
  }

  void on_event(json::Value event, json::Value ordinal, Emitter& out) {
    const std::string_view type = event["type"].get_text();
    const std::string_view item_type = event["item"]["type"].get_text();
    if (type == "token_count") {
      on_token_count(event, out);
    } else if (is_prompt(event)) {
      has_prompt_events_ = has_turn_ = true;
      emit_prompt(item_type.empty() ? event : event["item"], "user_message", ordinal, out);
    } else if (type == "thread_goal_updated") {
      on_goal(event, ordinal, out);
    } else if (type == "agent_message" || is_one_of(item_type, {"AgentMessage", "Plan"})) {
      has_reply_events_ = true;
      ++unmatched_reply_event_count_;
    } else if (type == "item_completed") {
      if (is_one_of(item_type, {"CommandExecution", "FileChange", "McpToolCall", "DynamicToolCall"}))
        outcome_tracker_.on_execution_ended(event["item"]);
    } else if (is_one_of(type, {"exec_command_end", "patch_apply_end", "mcp_tool_call_end",
                                "dynamic_tool_call_response"})) {
      outcome_tracker_.on_execution_ended(event);
    } else if (type == "raw_response_completed") {
      on_reviewer_response(event, out);
    } else if (type == "thread_settings_applied") {
      service_tier_ = event["thread_settings"]["service_tier"].get_text();
    } else if (type == "task_started") {
      on_turn_started(event["turn_id"].get_text(), out);
    } else if (type == "task_complete") {
      on_turn_complete(event, out);
    } else if (type == "turn_aborted") {
      emit_meta("interrupted", out).add_extra("reason", event["reason"].get_text());
    } else if (type == "thread_name_updated") {
      const bool is_outdated = !thread_names_.empty() && thread_names_.back().time > out.get_time();
      if (!fork_copy_ && !is_outdated) emit_meta("title", out).set_text(event["thread_name"].get_text());
    } else if (is_one_of(type, {"thread_rolled_back", "error"})) {
      emit_meta(type, out).set_text(event["message"].get_text());
    } else if (!is_ignored_type(type)) {
      out.count_unknown_type(concat({"event_msg/", type}));
    }
  }

  void on_turn_started(std::string_view turn_id, Emitter& out) {
    if (!std::exchange(has_turn_, true) && import_source_)
      emit_import_marker(out, import_source_->runtime, import_source_->session);
    usage_counter_.on_turn_started();
    outcome_tracker_.on_turn_started();
    unmatched_reply_event_count_ = 0;
    ends_with_empty_reply_ = false;
    if (fork_copy_) return;
    out.copied_from = turn_id.starts_with(kImportedTurnPrefix) ? import_source_ : std::nullopt;
    emit_meta("task_started", out);
  }

  void on_turn_complete(json::Value event, Emitter& out) {
    unanswered_request_.clear();
    if (const json::Value error = event["error"]) {
      emit_meta("error", out).set_text(get_non_empty(error["message"].get_text(), error.get_text()));
    } else {
      // Older versions also write this event, without an error, after a failed request.
      if (ends_with_empty_reply_) emit_meta("completed", out);
      if (!fork_copy_) emit_meta("task_complete", out);
    }
    if (!fork_copy_) out.copied_from.reset();
  }

  void emit_prompt(json::Value message, std::string_view kind, json::Value ordinal, Emitter& out) {
    const Prompt prompt = parse_prompt(message);
    const bool is_request = (!prompt.text.empty() || prompt.contexts.empty()) &&
                            !is_duplicate_request(prompt.text, RequestSource::message);
    if (is_request) count_copied_prompt(out);
    for (const std::string_view context : prompt.contexts) emit_meta("injected", out).set_text(context);
    if (is_request)
      emit_request(prompt.text, model::get_type_name(Type::user), kind, out)
          .add_extra("ordinal", out.is_sidechain ? json::Value() : ordinal);
  }

  EventBuilder emit_request(std::string_view text, std::string_view id_label, std::string_view kind,
                            Emitter& out) {
    const bool is_task = fork_copy_ ? fork_copy_->is_parent_sub_agent() : out.is_sidechain;
    return (is_task ? emit_meta("task", out)
                    : out.emit(Type::user, out.make_occurrence_id(id_label)).set_kind(kind))
        .set_text(text);
  }

  void count_copied_prompt(Emitter& out) {
    if (!fork_copy_) return;
    fork_copy_->count_prompt();
    out.copied_from = fork_copy_->get_parent_session();
  }

  // `/goal` writes only this event, which Codex repeats when the goal's status changes. A goal set by the
  // model has a `turnId`, and an inherited goal has a `createdAt` before `fork_time_`.
  void on_goal(json::Value event, json::Value ordinal, Emitter& out) {
    const json::Value goal = event["goal"];
    const std::string_view objective = trim(goal["objective"].get_text());
    const std::int64_t creation_seconds = goal["createdAt"].get_integer();
    const bool is_inherited =
        goal_.empty() && !fork_copy_ && fork_time_ && creation_seconds < *fork_time_ / 1000;
    const bool is_new = objective != goal_ || creation_seconds != goal_creation_seconds_;
    goal_ = objective;
    goal_creation_seconds_ = creation_seconds;
    if (!is_new || is_inherited || objective.empty() || event["turnId"]) return;
    if (is_duplicate_request(objective, RequestSource::goal)) return;
    count_copied_prompt(out);
    emit_request(concat({"/goal ", objective}), "goal", "thread_goal_updated", out)
        .add_extra("ordinal", ordinal);
  }

  // Some front ends send an objective both as a goal and as a message, in either order.
  bool is_duplicate_request(std::string_view text, RequestSource source) {
    text = trim(text.starts_with("/goal ") ? text.substr(std::string_view("/goal ").size()) : text);
    const bool is_repeat =
        std::exchange(request_source_, source) != source && !text.empty() && text == unanswered_request_;
    unanswered_request_ = is_repeat ? "" : text;
    return is_repeat;
  }

  // Requests of the approval reviewer (`guardian`) have no `token_usage_record`.
  void on_reviewer_response(json::Value event, Emitter& out) const {
    if (fork_copy_ || !event["guardian"] || !event["token_usage"]) return;
    const std::string_view response_id = event["response_id"].get_text();
    const Key id = response_id.empty() ? out.make_occurrence_id("guardian") : out.make_id(response_id);
    out.emit_usage("token_count", id, response_id, parse_usage(event["token_usage"]))
        .set_model(event["guardian"]["model"].get_text());
  }

  void on_token_count(json::Value event, Emitter& out) {
    const auto usage = usage_counter_.on_token_count(event["info"]);
    if (out.copied_from) return;
    const json::Value limits = event["rate_limits"];
    const bool has_limits = limits["primary"] || limits["secondary"];
    if (usage && !has_inherited_totals_) {
      emit_response_usage(*usage, {}, out)
          .set_model(model_)
          .add_extra("rate_limits", has_limits ? limits : json::Value());
    } else if (has_limits) {
      const std::string used_percentages = concat({limits["primary"]["used_percent"].serialize(), " ",
                                                   limits["secondary"]["used_percent"].serialize()});
      if (std::exchange(last_used_percentages_, used_percentages) != used_percentages)
        emit_meta("rate_limits", out).add_extra("rate_limits", limits);
    }
  }

  EventBuilder emit_response_usage(const Usage& usage, std::string_view response_id, Emitter& out) const {
    const Key id = response_id.empty() ? out.make_occurrence_id("token_count") : out.make_id(response_id);
    return out.emit_usage("token_count", id, response_id, usage)
        .add_extra("service_tier", service_tier_ == "default" ? "" : service_tier_);
  }

  void on_item(json::Value item, json::Value metadata, Emitter& out) {
    const std::string_view type = item["type"].get_text();
    if (type == "message") {
      const std::string_view role = item["role"].get_text();
      if (role == "assistant") on_reply(item, metadata, out);
      if (role == "user") on_user_item(item, metadata, out);
    } else if (type == "reasoning") {
      const std::string_view summary = get_content_text(item["summary"], out.get_scratch_buffer());
      emit_model_event(Type::thinking, type, out)
          .set_text(summary.empty() ? get_content_text(item["content"], out.get_scratch_buffer()) : summary);
    } else if (type.ends_with("_call")) {
      on_call(type, item, out);
    } else if (type.ends_with("_output")) {
      on_output(type, item, out);
    } else if (type == "agent_message") {
      emit_meta(type, out).set_text(get_content_text(item["content"], out.get_scratch_buffer()));
    } else if (!is_ignored_type(type)) {
      out.count_unknown_type(concat({"response_item/", type}));
    }
  }

  // User items are injected context or duplicates of prompt events, except in the two cases below.
  void on_user_item(json::Value item, json::Value metadata, Emitter& out) {
    if (const auto command = parse_shell_command(item["content"].at(0)["text"].get_text())) {
      emit_meta("shell", out).set_text(command->text).set_failed(command->has_failed);
    } else if (fork_copy_ && out.is_sidechain && is_paginated_ && !has_prompt_events_ &&
               metadata["user_input_order"]) {
      // History copied into a paginated sub-agent omits the prompt events.
      const Prompt prompt = parse_prompt(item);
      if (!prompt.text.empty()) emit_request(prompt.text, {}, "user_message", out);
    }
  }

  EventBuilder emit_model_event(Type type, std::string_view kind, Emitter& out) {
    has_inherited_totals_ = ends_with_empty_reply_ = false;
    unanswered_request_.clear();
    return emit(type, out).set_kind(kind).set_model(model_);
  }

  // A compaction summary has the format of a reply, but no preceding `agent_message` event. Review findings
  // also lack one, because their event follows them.
  void on_reply(json::Value item, json::Value metadata, Emitter& out) {
    const std::string_view text = get_content_text(item["content"], out.get_scratch_buffer());
    const bool has_reply_event = !has_reply_events_ || unmatched_reply_event_count_ > 0;
    if (metadata["compaction_output"].is_true()) {
      has_inherited_totals_ = false;
      emit_meta("compaction", out).set_text(text);
      return;
    }
    if (unmatched_reply_event_count_ > 0) --unmatched_reply_event_count_;
    ends_with_empty_reply_ = trim(text).empty();
    if (ends_with_empty_reply_) return;
    has_inherited_totals_ = false;
    unanswered_request_.clear();
    const Key id = out.make_occurrence_id(model::get_type_name(Type::assistant));
    if (has_reply_event) {
      out.emit(Type::assistant, id).set_kind("message").set_model(model_).set_text(text);
    } else {
      pending_reply_ = {id, out.get_time(), out.get_line(), std::string(text), model_};
      unmatched_reply_event_count_ = -1;  // The reply's event may be the next record.
    }
  }

  void emit_pending_reply(Type type, Emitter& out) {
    const PendingReply reply = *std::exchange(pending_reply_, std::nullopt);
    if (type == Type::meta) unmatched_reply_event_count_ = 0;
    EventBuilder builder = out.emit(type, reply.id).set_text(reply.text);
    type == Type::meta ? builder.set_kind("compaction") : builder.set_kind("message").set_model(reply.model);
    builder.get_event().time = reply.time.value_or(builder.get_event().time);
    builder.get_event().line = reply.line;
  }

  void on_call(std::string_view type, json::Value item, Emitter& out) {
    json::Value arguments;
    for (const std::string_view key : {"arguments", "input", "action", "revised_prompt"}) {
      if (!arguments) arguments = item[key];
    }
    const std::string_view tool = get_non_empty(item["name"].get_text(), type.substr(0, type.rfind('_')));
    outcome_tracker_.on_call(item["call_id"].get_text(), tool);
    emit_model_event(Type::tool_call, type, out)
        .set_tool(tool)
        .set_arguments(arguments)
        .set_call_id(item["call_id"].get_text())
        .add_extra("namespace", item["namespace"].get_text());
  }

  void on_output(std::string_view type, json::Value item, Emitter& out) {
    const json::Value output = item["output"];
    const std::string_view text =
        get_content_text(output.is_object() ? output["content"] : output, out.get_scratch_buffer());
    const std::string_view call_id = item["call_id"].get_text();
    const auto outcome = outcome_tracker_.on_output(call_id, text);
    EventBuilder builder = emit(Type::tool_result, out)
                               .set_kind(type)
                               .set_text(text)
                               .set_call_id(call_id)
                               .set_failed(outcome.has_failed);
    if (!outcome.files_json.empty()) builder.add_json_extra("files", outcome.files_json);
  }

  const std::string path_;
  bool has_header_ = false;
  bool has_envelopes_ = false;
  bool is_paginated_ = false;
  bool has_turn_ = false;
  bool has_prompt_events_ = false;
  std::optional<ForkCopy> fork_copy_;
  std::optional<Millis> fork_time_;
  std::optional<ParentSession> import_source_;
  std::vector<ThreadName> thread_names_;
  std::size_t emitted_name_count_ = 0;
  std::string goal_;
  std::int64_t goal_creation_seconds_ = 0;
  std::string unanswered_request_;
  RequestSource request_source_{};
  std::string model_;
  std::string service_tier_;
  std::string last_used_percentages_;
  UsageCounter usage_counter_;
  bool has_inherited_totals_ =
      false;  // Before the first model output, `token_count` reports the parent's usage.
  bool has_reply_events_ = false;
  int unmatched_reply_event_count_ = 0;
  std::optional<PendingReply> pending_reply_;
  bool ends_with_empty_reply_ = false;
  OutcomeTracker outcome_tracker_;
};

std::string get_codex_home(const HomeEnvironment& home) { return home.get_directory("CODEX_HOME", ".codex"); }

std::vector<std::string> get_roots(const HomeEnvironment& home) {
  const std::string directory = get_codex_home(home);
  return {join_path(directory, "sessions"), join_path(directory, "archived_sessions")};
}

std::vector<std::string> get_index_files(const HomeEnvironment& home) {
  return {join_path(get_codex_home(home), kSessionIndexName)};
}

bool should_descend(std::string_view relative_path) { return get_path_depth(relative_path) <= 4; }

std::string resolve_source_path(const HomeEnvironment& home, const std::string& path,
                                std::string_view relative_path) {
  if (relative_path == kSessionIndexName) {
    const std::string rollout_path = find_last_named_rollout(path);
    return rollout_path.empty() ? "" : resolve_source_path(home, rollout_path, rollout_path);
  }
  if (!get_file_name(relative_path).starts_with("rollout-")) return "";
  if (path.ends_with(".jsonl")) return path;
  if (!path.ends_with(".jsonl.zst")) return "";
  // Both files exist briefly while a compressed rollout is resumed.
  const std::string uncompressed_path = path.substr(0, path.size() - kCompressedSuffix.size());
  return exists(uncompressed_path) ? uncompressed_path : path;
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out) {
  return make_line_reader(path, std::make_unique<CodexParser>(path, out));
}

// A rename changes only the session index, so offset the mtime by the thread's name count. Using the index's
// mtime would mark every rollout as changed.
std::optional<FileStatus> get_rollout_status(const std::string& path) {
  auto status = get_file_status(path);
  if (status) status->mtime_ms -= static_cast<double>(find_thread_names(path, Freshness::recent).size());
  return status;
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"view_image", ToolClass::read, {.path = "path"}},
    {"apply_patch", ToolClass::patch},
    {"exec_command", ToolClass::shell, {.command = "cmd"}},
    {"shell", ToolClass::shell, {.command = "command"}},
    {"shell_command", ToolClass::shell, {.command = "command"}},
    {"spawn_agent", ToolClass::delegate},
});

}  // namespace

extern const Adapter kCodex{.runtime = "codex",
                            .colour = {"#8a6ad8", "#a186ea"},
                            .resume_command_prefix = "codex resume ",
                            .tools = kTools,
                            .get_roots = get_roots,
                            .should_descend = should_descend,
                            .resolve_source_path = resolve_source_path,
                            .open_reader = open_reader,
                            .get_status = get_rollout_status,
                            .get_index_files = get_index_files};

}  // namespace tl::adapters::codex
