// Qwen Code: <root>/<project>/chats/<session>.jsonl, with sub-agents in <project>/subagents/<session>/.

#include "adapters/common/content.hpp"
#include "adapters/common/documents.hpp"
#include "adapters/common/line_reader.hpp"
#include "adapters/common/parts.hpp"
#include "adapters/common/record_emitter.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::qwen {
namespace {

// Providers differ in whether `output` includes `thoughts`, so derive the output count from `total` if
// possible.
Usage parse_usage(json::Value input, json::Value cached, json::Value output, json::Value thoughts,
                  json::Value total) {
  const std::int64_t non_input_count = parse_token_count(total) - parse_token_count(input);
  return subtract_cached_input({.input = parse_token_count(input),
                                .cache_read = parse_token_count(cached),
                                .output = non_input_count > 0 ? non_input_count : parse_token_count(output),
                                .reasoning = parse_token_count(thoughts)});
}

bool is_goal_command(std::string_view command) {
  constexpr std::string_view kGoalPrefix = "/goal ";
  return command.starts_with(kGoalPrefix) &&
         !is_one_of(trim(command.substr(kGoalPrefix.size())),
                    {"cancel", "clear", "none", "off", "pause", "reset", "resume", "status", "stop"});
}

class QwenParser final : public RecordParser {
 public:
  QwenParser(const std::string& path, Emitter& out) {
    const bool is_agent = get_file_name(get_parent_path(get_parent_path(path))) == "subagents";
    if (is_agent) file_agent_ = out.file_stem.substr(out.file_stem.find('-') + 1);
    if (is_agent) out.file_stem = get_file_name(get_parent_path(path));
    out.session = out.file_stem;
    out.is_sidechain = is_agent;
  }

  void on_record(json::Value record, Emitter& out) override {
    read_envelope(record, out);
    const std::string_view type = record["type"].get_text();
    const std::string_view uuid = record["uuid"].get_text();
    const Key id =
        uuid.empty() ? out.make_occurrence_id(type) : out.make_id(uuid).derive(out.get_time().value_or(0));
    RecordEmitter record_emitter(out, id);
    if (type == "system") {
      on_system(record["subtype"].get_text(), record["systemPayload"], id, out);
    } else if (type == "assistant") {
      on_reply(record, id, out);
    } else if (type == "tool_result") {
      on_results(record, record_emitter);
    } else if (type == "user") {
      on_user(record, record_emitter);
    } else {
      out.count_unknown_type(type);
    }
  }

 private:
  void read_envelope(json::Value record, Emitter& out) {
    out.set_time(record["timestamp"]);
    out.version = record["version"].get_text();
    if (const json::Value branch = record["gitBranch"]) out.branch = branch.get_text();
    out.agent = record["isSidechain"].is_true() ? get_non_empty(record["agentId"].get_text(), file_agent_)
                                                : file_agent_;
    out.is_sidechain = !out.agent.empty();
    if (out.project.empty()) out.project = record["cwd"].get_text();
    if (std::exchange(has_read_record_, true)) return;
    if (!record["sessionId"].get_text().empty()) out.session = record["sessionId"].get_text();
    const std::string_view parent_session = record["forkedFrom"]["sessionId"].get_text();
    out.is_fork = !parent_session.empty();
    if (out.is_fork)
      out.emit_meta("session", out.make_id(out.session, "header"))
          .add_extra("parent_session_id", parent_session);
  }

  void on_user(json::Value record, RecordEmitter& record_emitter) {
    const std::string_view provenance = record["provenance"].get_text();
    const bool is_typed =
        provenance == "real_user" ||
        (provenance.empty() && is_one_of(record["subtype"].get_text(), {"", "mid_turn_user_message"}));
    const std::string_view sent_text =
        join_parts_text(record["message"]["parts"], record_emitter.get_scratch_buffer());
    if (!is_typed || std::exchange(is_expansion_expected_, false))
      return record_emitter.emit_injected(sent_text);
    // If the client expanded the prompt, `displayText` has the typed text.
    const std::string_view text = get_non_empty(record["systemPayload"]["displayText"].get_text(), sent_text);
    emit_user_text(text, record_emitter);
    unanswered_prompt_hash_ = hash64(trim(text));
    turn_state_ = TurnState::open;
  }

  // The terminal client records a command before its expansion. Editor clients first record the command as a
  // user message.
  void on_command(json::Value payload, RecordEmitter& record_emitter) {
    const std::string_view command = trim(payload["rawCommand"].get_text());
    const bool is_sent = payload["sentToModel"].is_true();
    if ((!is_sent && !is_goal_command(command)) || hash64(command) == unanswered_prompt_hash_) {
      record_emitter.emit_meta("slash_command").set_text(command);
      return;
    }
    record_emitter.emit_prompt(command);
    is_expansion_expected_ = is_sent;
    turn_state_ = TurnState::open;
  }

  // Emits a `meta` event of `kind`, unless the turn has already ended.
  void end_turn(std::string_view kind, std::string_view text, RecordEmitter& record_emitter) {
    if (std::exchange(turn_state_, TurnState::ended) != TurnState::ended)
      record_emitter.emit_meta(kind).set_text(text);
  }

  void on_turn_result(json::Value payload, RecordEmitter& record_emitter) {
    const std::string_view state = payload["state"].get_text();
    if (state == "cancelled") {
      end_turn("interrupted", "", record_emitter);
    } else if (is_one_of(state, {"error", "failed"})) {
      end_turn("error", payload["error"]["message"].get_text(), record_emitter);
    } else if (state == "completed" && turn_state_ == TurnState::open) {
      end_turn("completed", "", record_emitter);
    } else {
      record_emitter.emit_meta("turn_result");
    }
  }

  void on_telemetry(json::Value event, RecordEmitter& record_emitter, Emitter& out) {
    const std::string_view name = event["event.name"].get_text();
    if (name == "qwen-code.api_response") return on_response(event, record_emitter, out);
    // Requests after a reply are background requests, and their failures do not end a turn.
    if (turn_state_ != TurnState::open || event["subagent_id"] || event["subagent_name"]) return;
    if (name == "qwen-code.api_cancel") end_turn("interrupted", "", record_emitter);
    if (name == "qwen-code.api_error")
      record_emitter.emit_meta("error").set_text(
          get_non_empty(event["error_message"].get_text(), event["error"].get_text()));
  }

  void on_reply(json::Value record, Key id, Emitter& out) {
    RecordEmitter record_emitter(out, id);
    record_emitter.set_model(record["model"].get_text());
    const json::Value counts = record["usageMetadata"];
    if (counts && !out.is_sidechain && !std::exchange(has_telemetry_usage_, false)) {
      const Usage usage = parse_usage(counts["promptTokenCount"], counts["cachedContentTokenCount"],
                                      counts["candidatesTokenCount"], counts["thoughtsTokenCount"],
                                      counts["totalTokenCount"]);
      if (usage != std::exchange(last_usage_, usage)) {
        record_emitter.set_usage(usage);
        has_counted_reply_usage_ = true;
      }
    }
    is_expansion_expected_ = false;
    unanswered_prompt_hash_ = 0;
    pending_call_count_ = 0;
    for (const json::Value part : record["message"]["parts"].get_items()) {
      if (const json::Value call = part["functionCall"]) {
        ++pending_call_count_;
        record_emitter.emit_tool_call(call["id"].get_text(), call["name"].get_text(), call["args"]);
      } else if (part["thought"].is_true()) {
        record_emitter.emit_thinking(get_part_text(part));
      } else {
        record_emitter.emit_assistant_text(get_part_text(part));
      }
    }
    turn_state_ = pending_call_count_ > 0 ? TurnState::open : TurnState::answered;
    record_emitter.finish();
  }

  void on_results(json::Value record, RecordEmitter& record_emitter) {
    const json::Value outcome = record["toolCallResult"];
    const bool has_failed = is_one_of(outcome["status"].get_text(), {"error", "cancelled"}) ||
                            outcome["resultDisplay"]["exitCode"].get_integer() != 0;
    for (const json::Value part : record["message"]["parts"].get_items()) {
      const json::Value function_response = part["functionResponse"];
      if (!function_response) continue;
      const std::string_view tool = function_response["name"].get_text();
      const std::string_view text = join_parts_text(part, record_emitter.get_scratch_buffer());
      record_emitter.emit_tool_result(function_response["id"].get_text(), tool, text)
          .set_failed(has_failed || function_response["response"]["error"] ||
                      (tool == "run_shell_command" && has_shell_failure(text)));
      --pending_call_count_;
    }
    if (pending_call_count_ <= 0 && outcome["status"].get_text() == "cancelled")
      end_turn("interrupted", "", record_emitter);
  }

  void on_system(std::string_view subtype, json::Value payload, Key id, Emitter& out) {
    RecordEmitter record_emitter(out, id);
    if (subtype == "ui_telemetry") {
      on_telemetry(payload["uiEvent"], record_emitter, out);
    } else if (subtype == "turn_result") {
      on_turn_result(payload, record_emitter);
    } else if (subtype == "goal_turn_end") {
      end_turn("completed", "", record_emitter);
    } else if (subtype == "custom_title") {
      // The client writes the current title repeatedly.
      const std::string_view title = payload["customTitle"].get_text();
      if (title != std::exchange(title_, title))
        out.emit_meta("title", out.make_occurrence_id("title")).set_text(title);
    } else if (subtype == "chat_compression") {
      const json::Value summary =
          payload["compressedHistory"].at(payload["contextPrefixLength"].get_integer());
      record_emitter.emit_meta("compaction")
          .set_text(join_parts_text(summary["parts"], out.get_scratch_buffer()));
    } else if (subtype == "slash_command") {
      if (payload["phase"].get_text() != "result") on_command(payload, record_emitter);
    } else if (!subtype.ends_with("_snapshot")) {
      record_emitter.emit_meta(get_non_empty(subtype, "system"))
          .add_extra("parent_session_id", payload["parentSessionId"]);
    }
  }

  // Telemetry covers every request, including compression and sub-agents. A reply's `usageMetadata` is used
  // only if no telemetry event preceded it.
  void on_response(json::Value event, RecordEmitter& record_emitter, Emitter& out) {
    const Usage usage =
        parse_usage(event["input_token_count"], event["cached_content_token_count"],
                    event["output_token_count"], event["thoughts_token_count"], event["total_token_count"]);
    if (const std::string_view agent =
            get_non_empty(event["subagent_id"].get_text(), event["subagent_name"].get_text());
        !agent.empty()) {
      out.agent = agent;
      out.is_sidechain = true;
    } else {
      const bool is_already_counted = std::exchange(has_counted_reply_usage_, false) && usage == last_usage_;
      if (is_already_counted) return;
      last_usage_ = usage;
      has_telemetry_usage_ = true;
    }
    record_emitter.set_model(event["model"].get_text()).set_usage(usage).finish();
  }

  enum class TurnState { open, answered, ended };

  TurnState turn_state_ = TurnState::answered;
  std::int64_t pending_call_count_ = 0;
  bool is_expansion_expected_ = false;  // The next user message is a command's expansion.
  std::uint64_t unanswered_prompt_hash_ = 0;
  std::string file_agent_;
  std::string title_;
  bool has_read_record_ = false;
  bool has_telemetry_usage_ = false;  // Telemetry reported usage since the last reply.
  bool has_counted_reply_usage_ = false;
  Usage last_usage_;
};

std::vector<std::string> get_roots(const HomeEnvironment& home) {
  std::vector<std::string> paths{join_path(home.get_directory("QWEN_HOME", ".qwen"), "projects")};
  if (!home.get_variable("QWEN_RUNTIME_DIR").empty())
    paths.insert(paths.begin(), join_path(home.get_directory("QWEN_RUNTIME_DIR", ""), "projects"));
  return paths;
}

// Replaces each `$NAME` and `${NAME}` whose variable is set, as the client does in its settings.
std::string expand_variables(std::string_view text, const HomeEnvironment& home) {
  constexpr std::string_view kNameCharacters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  std::string result;
  for (std::size_t dollar = text.find('$'); dollar != std::string_view::npos; dollar = text.find('$')) {
    const std::size_t brace_count = text.substr(dollar).starts_with("${") ? 1 : 0;
    const std::string_view remaining = text.substr(dollar + 1 + brace_count);
    const std::string name(remaining.substr(0, remaining.find_first_not_of(kNameCharacters)));
    const std::string value = name == "HOME" ? home.directory : home.get_variable(name.c_str());
    const std::string_view reference = text.substr(dollar, 1 + name.size() + 2 * brace_count);
    result += concat({text.substr(0, dollar), get_non_empty(value, reference)});
    text.remove_prefix(dollar + reference.size());
  }
  return concat({result, text});
}

std::vector<std::string> read_configured_roots(const HomeEnvironment& home) {
  json::Parser parser;
  const json::Value settings =
      read_client_settings(join_path(home.get_directory("QWEN_HOME", ".qwen"), "settings.json"), parser);
  const auto directory =
      home.resolve_path(expand_variables(settings["advanced"]["runtimeOutputDir"].get_text(), home));
  if (!directory) return {};
  return {join_path(*directory, "projects")};
}

bool should_descend(std::string_view relative_path) {
  const auto names = split(relative_path, '/');
  if (names.size() == 3) return names[1] == "subagents" || (names[1] == "chats" && names[2] == "archive");
  return names.size() == 1 || (names.size() == 2 && is_one_of(names[1], {"chats", "subagents"}));
}

std::string resolve_source_path(const HomeEnvironment& /*home*/, const std::string& path,
                                std::string_view relative_path) {
  if (get_path_depth(relative_path) < 3 || !relative_path.ends_with(".jsonl") ||
      !should_descend(get_parent_path(relative_path)))
    return "";
  // Other per-session logs are named `<session>.<kind>.jsonl`.
  return get_file_name(relative_path).starts_with("agent-") || !get_file_stem(relative_path).contains('.')
             ? path
             : "";
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out) {
  return make_line_reader(path, std::make_unique<QwenParser>(path, out));
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"read_file", ToolClass::read, {.path = "file_path"}},
    {"write_file", ToolClass::write, {.path = "file_path", .content = "content"}},
    {"edit", ToolClass::edit, {.path = "file_path", .old_text = "old_string", .new_text = "new_string"}},
    {"run_shell_command", ToolClass::shell, {.command = "command"}},
    {"agent", ToolClass::delegate},
    {"task", ToolClass::delegate},
});

}  // namespace

extern const Adapter kQwen{.runtime = "qwen",
                           .colour = {"#d9b62c", "#dfc455"},
                           .resume_command_prefix = "qwen --resume ",
                           .tools = kTools,
                           .get_roots = get_roots,
                           .should_descend = should_descend,
                           .resolve_source_path = resolve_source_path,
                           .open_reader = open_reader,
                           .read_configured_roots = read_configured_roots};

}  // namespace tl::adapters::qwen
