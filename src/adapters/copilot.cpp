// GitHub Copilot CLI: <root>/<session>/events.jsonl, sub-agents included, with the title in workspace.yaml.

#include <map>

#include "adapters/common/content.hpp"
#include "adapters/common/documents.hpp"
#include "adapters/common/record_emitter.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::copilot {
namespace {

constexpr std::string_view kEventsFileName = "events.jsonl";
constexpr std::string_view kWorkspaceFileName = "workspace.yaml";
// The placeholder tool name for a shell command that the user ran with `!`, which is not a model's tool call.
constexpr std::string_view kUserShell = "!";

std::string get_workspace_path(std::string_view events_path) {
  return join_path(get_parent_path(events_path), kWorkspaceFileName);
}

// Returns the top-level scalar at `key`, which includes the colon. Multiple lines are joined with spaces.
std::string parse_yaml_scalar(std::string_view yaml, std::string_view key) {
  std::string text;
  for (bool is_in_value = false; !yaml.empty();) {
    std::string_view line = take_line(yaml);
    if (!is_in_value && line.starts_with(key)) {
      is_in_value = true;
      line = trim(line.substr(key.size()));
      if (!line.starts_with('|') && !line.starts_with('>')) text = line;
    } else if (is_in_value && !trim(line).empty()) {
      if (!line.starts_with(' ')) break;
      text += concat({text.empty() ? "" : " ", trim(line)});
    }
  }
  if (text.size() > 1 && text.starts_with('\'') && text.ends_with('\''))
    return replace_all(text.substr(1, text.size() - 2), "''", "'");
  if (text.starts_with('"')) return std::string(get_non_empty(json::Parser().parse(text).get_text(), text));
  return text == "null" ? "" : text;
}

Usage parse_usage(json::Value counts) {
  // The short names are those of an old compaction record.
  return subtract_cached_input(
      {.input = parse_token_count(counts["inputTokens"]) + parse_token_count(counts["input"]),
       .cache_creation = parse_token_count(counts["cacheWriteTokens"]),
       .cache_read = parse_token_count(counts["cacheReadTokens"]) + parse_token_count(counts["cachedInput"]),
       .output = parse_token_count(counts["outputTokens"]) + parse_token_count(counts["output"]),
       .reasoning = parse_token_count(counts["reasoningTokens"])});
}

// Without usage records, only `session.shutdown` has token counts. Some versions report them per run and
// others cumulatively for the session, and a resumed run does not record its version.
class ShutdownUsageTracker {
 public:
  void on_run() { reply_count_ = 0; }
  void on_reply() { ++reply_count_; }
  void on_usage_record() { has_usage_record_ = true; }

  void on_shutdown(json::Value metrics, Key id, Emitter& out) {
    Totals totals;
    for (const auto [model, metric] : metrics.get_members()) {
      totals.request_count += parse_token_count(metric["requests"]["count"]);
      totals.usage_by_model[std::string(model)] = parse_usage(metric["usage"]);
    }
    if (totals.usage_by_model.empty()) return;
    const bool is_cumulative_total = is_cumulative(totals);
    for (auto [model, usage] : totals.usage_by_model) {
      if (is_cumulative_total) usage -= previous_totals_.usage_by_model[model];
      if (!has_usage_record_) out.emit_usage("totals", id.derive(hash64(model)), {}, usage).set_model(model);
    }
    previous_totals_ = std::move(totals);
    reply_count_ = 0;
    has_usage_record_ = false;
  }

 private:
  struct Totals {
    std::int64_t request_count = 0;
    std::map<std::string, Usage> usage_by_model;
  };

  [[nodiscard]] bool is_cumulative(const Totals& totals) const {
    return totals.request_count >= previous_totals_.request_count + reply_count_ &&
           std::ranges::all_of(previous_totals_.usage_by_model, [&](const auto& previous) {
             const auto current = totals.usage_by_model.find(previous.first);
             if (current == totals.usage_by_model.end()) return false;
             Usage delta = current->second;
             delta -= previous.second;
             return std::min({delta.input, delta.cache_creation, delta.cache_read, delta.output,
                              delta.reasoning}) >= 0;
           });
  }

  Totals previous_totals_;
  std::int64_t reply_count_ = 0;
  bool has_usage_record_ = false;
};

// Progress, and records that duplicate a message or a tool call.
bool is_ignored_type(std::string_view type) {
  return starts_with_any(type, {"assistant.turn_", "hook.", "model.", "permission.", "external_tool.",
                                "assistant.fusion_", "mcp.", "tool_search."}) ||
         is_one_of(type, {"tool.execution_start", "session.usage_checkpoint", "assistant.usage",
                          "assistant.intent"});
}

// `success` is true even for a non-zero exit code, and the field that holds the exit code depends on the
// version.
bool is_failed_result(json::Value data) {
  if ((data["success"] && !data["success"].is_true()) ||
      data["shellExecution"]["exitCode"].get_integer() != 0 ||
      data["toolTelemetry"]["metrics"]["exit_code"].get_integer() != 0) {
    return true;
  }
  const std::string_view output = trim(data["result"]["content"].get_text());
  if (!output.ends_with('>')) return false;
  const std::string_view status = output.substr(output.rfind('\n') + 1);
  return starts_with_any(status, {"<shellId: ", "<exited with ", "<command with "}) &&
         status.contains(" with exit code ") && !status.ends_with(" with exit code 0>");
}

// The client replaces `/name arguments` for a skill with one of these two instructions.
bool emit_skill_command(std::string_view text, RecordEmitter& record_emitter) {
  constexpr std::string_view kInlinedPrefix = "The user explicitly invoked the \"/";
  constexpr std::string_view kDelegatedPrefix = "Use the skill tool to invoke the \"";
  const bool is_inlined = text.starts_with(kInlinedPrefix);
  if (!is_inlined && !text.starts_with(kDelegatedPrefix)) return false;
  const std::string_view text_after_quote =
      text.substr((is_inlined ? kInlinedPrefix : kDelegatedPrefix).size());
  const std::string_view name = text_after_quote.substr(0, text_after_quote.find('"'));
  const std::string_view remaining = text_after_quote.substr(name.size());
  if (!remaining.starts_with(is_inlined ? "\" skill. Follow its" : "\" skill, then follow the skill's"))
    return false;
  const std::string_view label = is_inlined ? "\nARGUMENTS: " : " to help with: ";
  const std::size_t start = is_inlined ? remaining.rfind(label) : remaining.find(label);
  const std::string_view arguments =
      start == std::string_view::npos ? std::string_view() : remaining.substr(start + label.size());
  record_emitter.emit_command(name, arguments.substr(0, arguments.rfind("</skill-context>")), text);
  return true;
}

void emit_user_message(json::Value data, RecordEmitter& record_emitter, const Emitter& out) {
  std::string text(data["content"].get_text());
  for (const json::Value attachment : data["attachments"].get_items()) {
    if (attachment["mimeType"].get_text().starts_with("image/")) append_line(text, kImagePlaceholder);
  }
  const bool is_typed = is_one_of(data["source"].get_text(), {"", "user"}) &&
                        !data["isAutopilotContinuation"].is_true() && !text.starts_with("<skill-context ");
  if (!is_typed && !out.is_sidechain) {
    record_emitter.emit_injected(text);
  } else if (!emit_skill_command(text, record_emitter)) {
    record_emitter.emit_prompt(text);
  }
}

class CopilotParser final : public RecordParser {
 public:
  CopilotParser(const std::string& path, Emitter& out) {
    if (get_file_name(path) == kEventsFileName) {
      workspace_path_ = get_workspace_path(path);
      out.file_stem = get_file_name(get_parent_path(path));
    }
    out.session = out.file_stem;
  }

  bool prepare_pass(bool /*can_wait*/, Emitter& out) override {
    const std::string yaml = read_companion_file(workspace_path_);
    const std::string title(
        get_non_empty(parse_yaml_scalar(yaml, "name:"), parse_yaml_scalar(yaml, "summary:")));
    if (title == std::exchange(title_, title) || !has_read_record_) return true;
    out.agent.clear();
    out.is_sidechain = false;
    emit_title(out, title_);
    return true;
  }

  void on_record(json::Value record, Emitter& out) override {
    const std::string_view type = record["type"].get_text();
    if (is_ignored_type(type)) return;
    const json::Value data = record["data"];
    out.set_time(record["timestamp"]);
    out.agent = get_non_empty(record["agentId"].get_text(), data["parentToolCallId"].get_text());
    out.is_sidechain = !out.agent.empty();
    const bool is_first_record = !std::exchange(has_read_record_, true);
    const std::string_view record_id = record["id"].get_text();
    const Key id = record_id.empty() ? out.make_occurrence_id(type)
                                     : out.make_id(record_id).derive(out.get_time().value_or(0));
    if (type.starts_with("session.")) {
      on_session(type, data, id, is_first_record, out);
    } else {
      on_conversation(type, data, RecordEmitter(out, id), out);
    }
    if (is_first_record) emit_title(out, title_);
  }

 private:
  void on_conversation(std::string_view type, json::Value data, RecordEmitter record_emitter, Emitter& out) {
    if (type == "assistant.message") {
      on_reply(data, record_emitter, out);
    } else if (type == "tool.execution_complete") {
      on_result(data, record_emitter);
    } else if (type == "tool.user_requested") {
      pending_calls_.add_call(data["toolCallId"].get_text(), kUserShell);
      const json::Value arguments = data["arguments"];
      record_emitter.emit_meta("shell").set_arguments(arguments["command"] ? arguments["command"]
                                                                           : arguments);
    } else if (type == "user.message") {
      emit_user_message(data, record_emitter, out);
    } else if (type == "assistant.reasoning") {
      // Some versions write the reasoning twice: as a separate record, and in the preceding or following
      // reply.
      const std::string_view text = data["content"].get_text();
      if (hash64(text) != std::exchange(reply_thinking_hash_, 0)) record_emitter.emit_thinking(text);
      standalone_thinking_hash_ = hash64(text);
    } else if (type == "abort") {
      record_emitter.emit_meta("interrupted");
    } else if (starts_with_any(type, {"system.", "subagent.", "skill.", "instruction.", "human_response."})) {
      record_emitter.emit_meta(type);
    } else {
      out.count_unknown_type(type);
    }
  }

  void on_result(json::Value data, RecordEmitter& record_emitter) {
    const std::string_view call_id = data["toolCallId"].get_text();
    const std::string tool = pending_calls_.take_tool_name(call_id);
    const std::string_view error =
        get_non_empty(data["error"]["message"].get_text(), data["error"].get_text());
    const std::string_view text = get_non_empty(data["result"]["content"].get_text(), error);
    const bool is_user_shell = tool == kUserShell || data["isUserRequested"].is_true();
    (is_user_shell ? record_emitter.emit_meta("shell").set_text(text)
                   : record_emitter.emit_tool_result(call_id, tool, text))
        .set_failed(is_failed_result(data));
  }

  void on_reply(json::Value data, RecordEmitter& record_emitter, Emitter& out) {
    shutdown_tracker_.on_reply();
    record_emitter.set_model(
        get_non_empty(data["model"].get_text(), out.is_sidechain ? std::string_view() : model_));
    const std::string_view thinking_text = data["reasoningText"].get_text();
    reply_thinking_hash_ = hash64(thinking_text);
    if (reply_thinking_hash_ != std::exchange(standalone_thinking_hash_, 0))
      record_emitter.emit_thinking(thinking_text);
    record_emitter.emit_assistant_text(data["content"].get_text());
    for (const json::Value request : data["toolRequests"].get_items()) {
      pending_calls_.add_call(request["toolCallId"].get_text(), request["name"].get_text());
      record_emitter.emit_tool_call(request["toolCallId"].get_text(), request["name"].get_text(),
                                    request["arguments"]);
    }
  }

  void on_session(std::string_view type, json::Value data, Key id, bool is_first_record, Emitter& out) {
    const json::Value context = type == "session.context_changed" ? data : data["context"];
    if (out.project.empty()) out.project = context["cwd"].get_text();
    if (context["cwd"]) out.branch = context["branch"].get_text();
    const std::string_view selected_model =
        get_non_empty(get_non_empty(data["selectedModel"].get_text(), data["newModel"].get_text()),
                      data["chosenModel"].get_text());
    if (!selected_model.empty() && !out.is_sidechain) model_ = selected_model;

    RecordEmitter record_emitter(out, id);
    if (type == "session.usage_record") {
      shutdown_tracker_.on_usage_record();
      record_emitter.set_model(data["usage"]["model"].get_text())
          .set_usage(parse_usage(data["usage"]))
          .finish();
    } else if (type == "session.compaction_complete") {
      const json::Value counts = data["compactionTokensUsed"];
      record_emitter.set_model(get_non_empty(counts["model"].get_text(), model_))
          .set_usage(parse_usage(counts));
      if (data["summaryContent"])
        record_emitter.emit_meta("compaction").set_text(data["summaryContent"].get_text());
      record_emitter.finish();
    } else if (type == "session.start" && is_first_record) {
      // A copied session can keep its parent's header, so a UUID directory name takes precedence.
      if (!is_uuid(out.file_stem)) out.session = get_non_empty(data["sessionId"].get_text(), out.file_stem);
      out.version = data["copilotVersion"].get_text();
      out.emit_meta("session", out.make_id(out.session, "header"));
    } else if (type == "session.title_changed") {
      if (title_.empty()) title_log_.emit_change(out, data["title"].get_text());
    } else if (type == "session.task_complete") {
      const bool is_rejected = data["success"] && !data["success"].is_true();
      record_emitter.emit_meta(is_rejected ? type : "completed").set_text(data["summary"].get_text());
    } else {
      record_emitter.emit_meta(type == "session.error" ? "error" : type).set_text(data["message"].get_text());
      if (type == "session.resume") shutdown_tracker_.on_run();
      if (type == "session.shutdown") shutdown_tracker_.on_shutdown(data["modelMetrics"], id, out);
    }
  }

  std::string workspace_path_;
  std::string title_;
  std::string model_;
  bool has_read_record_ = false;
  std::uint64_t reply_thinking_hash_ = 0;
  std::uint64_t standalone_thinking_hash_ = 0;
  ShutdownUsageTracker shutdown_tracker_;
  PendingToolCalls pending_calls_;
  TitleLog title_log_;
};

std::vector<std::string> get_roots(const HomeEnvironment& home) {
  return {join_path(home.get_directory("COPILOT_HOME", ".copilot"), "session-state")};
}

bool should_descend(std::string_view relative_path) { return get_path_depth(relative_path) == 1; }

std::string resolve_source_path(const HomeEnvironment& /*home*/, const std::string& path,
                                std::string_view relative_path) {
  if (get_path_depth(relative_path) == 1) return relative_path.ends_with(".jsonl") ? path : "";
  return get_path_depth(relative_path) == 2 &&
                 is_one_of(get_file_name(relative_path), {kEventsFileName, kWorkspaceFileName})
             ? join_path(get_parent_path(path), kEventsFileName)
             : "";
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out) {
  return make_line_reader(path, std::make_unique<CopilotParser>(path, out));
}

std::optional<FileStatus> get_status(const std::string& path) {
  return get_combined_status(path, get_workspace_path(path));
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"view", ToolClass::read, {.path = "path"}},
    {"create", ToolClass::write, {.path = "path", .content = "file_text"}},
    {"edit", ToolClass::edit, {.path = "path", .old_text = "old_str", .new_text = "new_str"}},
    {"apply_patch", ToolClass::patch},
    {"bash", ToolClass::shell, {.command = "command"}},
    {"task", ToolClass::delegate},
});

}  // namespace

extern const Adapter kCopilot{.runtime = "copilot",
                              .colour = {"#5cb8e0", "#7fd0f0"},
                              .resume_command_prefix = "copilot --resume=",
                              .tools = kTools,
                              .get_roots = get_roots,
                              .should_descend = should_descend,
                              .resolve_source_path = resolve_source_path,
                              .open_reader = open_reader,
                              .get_status = get_status};

}  // namespace tl::adapters::copilot
