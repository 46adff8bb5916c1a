// Claude Code: <root>/<project>/<session>.jsonl. Sub-agents are in agent-*.jsonl, in the same directory or
// below <session>/subagents/.

#include <map>

#include <cctype>

#include "adapters/claude/usage.hpp"
#include "adapters/claude/user_text.hpp"
#include "adapters/common/content.hpp"
#include "adapters/common/documents.hpp"
#include "adapters/common/line_reader.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::claude {
namespace {

constexpr std::string_view kAgentPrefix = "agent-";

// Client metadata, and records that duplicate a prompt, a tool call or a tool result.
bool is_ignored_type(std::string_view type) {
  return starts_with_any(type, {"api-request", "file-history-", "artifact-", "marble-origami-"}) ||
         is_one_of(type, {"queue-operation",
                          "last-prompt",
                          "call-started",
                          "cost-state",
                          "tools-used",
                          "mode",
                          "permission-mode",
                          "atis-latch",
                          "progress",
                          "agent-name",
                          "agent-color",
                          "agent-setting",
                          "worktree-state",
                          "pr-link",
                          "tag",
                          "attribution-snapshot",
                          "content-replacement",
                          "bridge-session",
                          "session-owner",
                          "fork-context-ref",
                          "frame-link",
                          "observer-ref",
                          "continued-in",
                          "relocated",
                          "isolation-latch",
                          "speculation-accept",
                          "task-summary"});
}

// At startup, version 2.0 sends "Warmup" to its sub-agents. Until 2.0.5x it does not log the task, so a
// warmup is identified by a first record that is already a final reply.
bool is_warmup_start(json::Value record, std::string_view type, bool is_in_project_directory,
                     std::string& buffer) {
  const json::Value message = record["message"];
  if (type == "user") return get_content_text(message["content"], buffer) == "Warmup";
  return is_in_project_directory && record["parentUuid"].get_type() == json::Type::null &&
         message["stop_reason"].get_text() == "end_turn";
}

// Returns the ancestor of `cwd` whose encoded path equals `directory_name`, or `cwd` if there is none. The
// client encodes each UTF-16 unit that is not an ASCII letter or digit as a dash. This finds the project of a
// sub-agent in a worktree even if the parent's source is absent or read later.
std::string_view find_named_ancestor(std::string_view cwd, std::string_view directory_name) {
  std::string encoded;
  for (std::size_t index = 0; index < cwd.size(); ++index) {
    const auto byte = static_cast<unsigned char>(cwd[index]);
    if ((byte == '/' || byte == '\\') && encoded == directory_name) return cwd.substr(0, index);
    if (std::isalnum(byte) != 0) {
      encoded += cwd[index];
    } else if ((byte & 0xC0) != 0x80) {
      encoded += byte >= 0xF0 ? "--" : "-";
    }
  }
  return cwd;
}

class ClaudeParser final : public RecordParser {
 public:
  ClaudeParser(const std::string& path, Emitter& out) {
    const std::size_t subagents_offset = path.rfind("/subagents/");
    const std::string_view main_file = std::string_view(path).substr(0, subagents_offset);
    directory_name_ = get_file_name(get_parent_path(main_file));
    out.session = subagents_offset != std::string::npos ? get_file_name(main_file) : out.file_stem;
    if (out.file_stem.starts_with(kAgentPrefix)) out.agent = out.file_stem.substr(kAgentPrefix.size());
    is_in_project_directory_ = subagents_offset == std::string::npos;
    out.is_sidechain = is_agent_file_ = !out.agent.empty();
    // A record copied into a fork can keep the parent's `sessionId`, so a UUID file name takes precedence.
    is_session_known_ = is_uuid(out.file_stem);
  }

  void on_record(json::Value record, Emitter& out) override {
    const std::string_view type = read_envelope(record, out);
    select_thread(record, type, out);
    if (type == "assistant") {
      on_assistant(record, out);
    } else if (type == "user") {
      on_user(record, out);
    } else if (type == "attachment") {
      on_attachment(record["attachment"], out);
    } else if (type == "system") {
      emit_meta("system", allocate_id(out), out)
          .set_text(record["content"].get_text())
          .add_extra("subtype", record["subtype"].get_text());
      end_command_on_output(record["content"].get_text(), out);
    } else if (type == "summary") {
      on_summary(record, out);
    } else if (type == "custom-title") {
      has_custom_title_ = true;
      on_title("title", record["customTitle"].get_text(), out);
    } else if (type == "ai-title") {
      if (!has_custom_title_) on_title("title", record["aiTitle"].get_text(), out);
    } else if (!is_ignored_type(type)) {
      out.count_unknown_type(type);
    }
    if (!pending_summaries_.empty()) emit_pending_summary(out);
  }

 private:
  struct ThreadState {
    UsageTracker usage_tracker;
    bool has_message = false;
    bool is_warmup = false;
  };

  void select_thread(json::Value record, std::string_view type, Emitter& out) {
    thread_ = &threads_[out.agent];
    if (out.is_sidechain && is_one_of(type, {"user", "assistant"}) &&
        !std::exchange(thread_->has_message, true))
      thread_->is_warmup = is_warmup_start(record, type, is_in_project_directory_, out.get_scratch_buffer());
  }

  EventBuilder emit(Type type, Key id, Emitter& out) const {
    return out.emit(type, id).add_flag("warmup", thread_->is_warmup);
  }
  EventBuilder emit_meta(std::string_view kind, Key id, Emitter& out) const {
    return emit(Type::meta, id, out).set_kind(kind);
  }
  EventBuilder emit_usage(Emitter& out) {
    return out.emit_usage("usage", allocate_id(out), {}, {}).add_flag("warmup", thread_->is_warmup);
  }

  // Returns the record's type. Iterates over the members once, which is faster than a lookup for each key.
  std::string_view read_envelope(json::Value record, Emitter& out) {
    std::string_view type;
    uuid_ = {};
    record_event_count_ = derived_id_count_ = 0;
    out.is_sidechain = is_agent_file_;
    for (const auto [key, value] : record.get_members()) {
      if (key == "type") {
        type = value.get_text();
      } else if (key == "uuid") {
        uuid_ = value.get_text();
        if (!uuid_.empty()) {
          last_uuid_ = uuid_;
          event_count_since_uuid_ = 0;
        }
      } else if (key == "timestamp") {
        out.set_time(value);
      } else if (key == "isSidechain") {
        out.is_sidechain = out.is_sidechain || value.is_true();
      } else if (key == "gitBranch") {
        out.branch = value.get_text();
      } else if (key == "version") {
        out.version = value.get_text();
      } else if (key == "cwd" && !is_project_known_ && !value.get_text().empty()) {
        is_project_known_ = true;
        out.project =
            is_agent_file_ ? find_named_ancestor(value.get_text(), directory_name_) : value.get_text();
        if (out.project != value.get_text()) out.cwd = value.get_text();
      } else if (key == "sessionId" && !is_session_known_ && !value.get_text().empty()) {
        is_session_known_ = true;
        out.session = value.get_text();
        if (is_agent_file_) out.file_stem = out.session;
      }
    }
    if (out.project.empty() && is_one_of(type, {"user", "assistant"}))
      out.project = replace_all(directory_name_, "-", "/");
    if (!is_agent_file_)
      out.agent = out.is_sidechain ? resolve_inline_agent(record["parentUuid"].get_text()) : "";
    return type;
  }

  // Version 1.0 writes parallel sub-agents to the main file without ids. Each is identified by its first
  // record's uuid.
  std::string resolve_inline_agent(std::string_view parent_uuid) {
    const std::string* parent_agent =
        parent_uuid.empty() ? nullptr : inline_agents_.find(Key::from_parts({parent_uuid}));
    std::string agent =
        parent_agent != nullptr ? *parent_agent : std::string(get_non_empty(uuid_, "unnamed"));
    return inline_agents_[Key::from_parts({uuid_})] = std::move(agent);
  }

  Key allocate_id(Emitter& out) {
    const std::size_t index = record_event_count_++;
    if (!uuid_.empty()) return out.make_id(uuid_).derive(index);
    // A record without a uuid follows the same record in a fork as in the parent, so use that record's uuid.
    if (!last_uuid_.empty())
      return out.make_id(last_uuid_, "after")
          .derive(out.get_time().value_or(0))
          .derive(event_count_since_uuid_++);
    return out.make_occurrence_id("record");
  }

  // Returns an id that does not consume an event index, so the ids of the record's other events are
  // unaffected.
  Key derive_id(std::string_view label, Emitter& out) {
    return uuid_.empty() ? out.make_occurrence_id(label)
                         : out.make_id(uuid_, label).derive(derived_id_count_++);
  }

  // A summary describes the conversation that ends at `leafUuid`, and can be in any file of the project. It
  // is dropped if the lake does not contain that record, so it is emitted again if the record follows in this
  // file.
  void on_summary(json::Value record, Emitter& out) {
    const std::string_view leaf_uuid = record["leafUuid"].get_text();
    const std::string_view text = record["summary"].get_text();
    if (leaf_uuid.empty() || text.empty()) return on_title("summary", text, out);
    const Key leaf_event_id = out.make_id(leaf_uuid).derive(0);
    out.emit_meta("summary", make_summary_id(leaf_uuid, text, out)).set_text(text).attach_to(leaf_event_id);
    pending_summaries_.insert_or_assign(std::string(leaf_uuid), text);
  }

  void emit_pending_summary(Emitter& out) {
    const auto summary = pending_summaries_.find(uuid_);
    if (summary == pending_summaries_.end()) return;
    if (!has_custom_title_)
      out.emit_meta("summary", make_summary_id(uuid_, summary->second, out)).set_text(summary->second);
    pending_summaries_.erase(summary);
  }

  static Key make_summary_id(std::string_view leaf_uuid, std::string_view text, const Emitter& out) {
    return out.make_id(leaf_uuid, "summary").derive(hash_text_shape(text));
  }

  void on_title(std::string_view kind, std::string_view title, Emitter& out) {
    // The client writes the current title repeatedly.
    if (title.empty() || title == title_) return;
    title_ = title;
    out.emit_meta(kind, out.make_occurrence_id(kind)).set_text(title);
  }

  // A prompt typed while a tool runs is recorded only as a `queued_command` attachment.
  void on_attachment(json::Value attachment, Emitter& out) {
    if (attachment["type"].get_text() != "queued_command") return;
    const bool is_typed =
        is_one_of(attachment["commandMode"].get_text(), {"prompt", ""}) && !attachment["isMeta"].is_true();
    on_content({}, attachment["prompt"],
               out.is_sidechain                       ? "task"
               : is_typed && is_from_user(attachment) ? ""
                                                      : "injected",
               out);
  }

  static bool is_from_user(json::Value record) {
    return is_one_of(record["origin"]["kind"].get_text(), {"", "human"}) &&
           record["promptSource"].get_text() != "system";
  }

  void on_user(json::Value record, Emitter& out) {
    std::string_view kind;
    if (record["isCompactSummary"].is_true()) {
      kind = "compaction";
    } else if (record["isMeta"].is_true() ||
               (!out.is_sidechain && (record["sourceToolUseID"] || !is_from_user(record)))) {
      kind = "injected";
    } else if (out.is_sidechain) {
      kind = "task";
    }
    on_content(record, record["message"]["content"], kind, out);
  }

  // `record_kind` is the `meta` kind for the record's text, or empty if the text can be a user prompt.
  void on_content(json::Value record, json::Value content, std::string_view record_kind, Emitter& out) {
    follows_caveat_ = std::exchange(is_caveat_, false);
    std::string prompt;
    if (content.is_string()) on_text(content.get_text(), record_kind, prompt, out);
    for (const json::Value block : content.get_items()) {
      if (block["type"].get_text() == "tool_result") {
        on_result(block, record["toolUseResult"], out);
      } else {
        on_text(get_block_text(block), record_kind, prompt, out);
      }
    }
    if (record) thread_->usage_tracker.on_injected_text();
    if (trim(prompt).empty()) return;
    if (is_one_of(record_kind, {"", "task", "compaction"})) thread_->usage_tracker.on_prompt();
    emit(record_kind.empty() ? Type::user : Type::meta, allocate_id(out), out)
        .set_kind(record_kind)
        .set_text(prompt);
  }

  void on_text(std::string_view text, std::string_view record_kind, std::string& prompt, Emitter& out) {
    if (record_kind == "compaction") return append_line(prompt, text);
    for (std::string_view context; !(context = take_leading_context(text)).empty();) {
      // For compatibility with stored ids, only these two tags consume an event index.
      const bool is_counted = starts_with_any(trim(context), {"<ide_", "<system-reminder>"});
      emit_meta("injected", is_counted ? allocate_id(out) : derive_id("context", out), out).set_text(context);
    }
    if (text.empty()) return;
    is_caveat_ = is_command_caveat(text);
    if (record_kind.empty()) {
      if (const auto command = parse_slash_command(text, follows_caveat_))
        return on_command(*command, text, prompt, out);
    }
    if (const std::string_view kind = get_injected_kind(text); !kind.empty()) {
      emit_meta(kind, allocate_id(out), out).set_text(text);
      if (kind == "interrupted") is_loading_skill_ = false;
      end_command_on_output(text, out);
      return;
    }
    if (record_kind.empty()) {
      pending_command_.reset();
      text = strip_trailing_context(text, out);
    }
    append_line(prompt, text);
  }

  std::string_view strip_trailing_context(std::string_view text, Emitter& out) {
    for (std::string_view context; !(context = take_trailing_context(text)).empty();)
      emit_meta("injected", derive_id("context", out), out).set_text(context);
    return text;
  }

  void on_command(const SlashCommand& command, std::string_view text, std::string& prompt, Emitter& out) {
    // The client can record one command twice, verbatim and then in tags. It also uses tags when the model
    // invokes a skill.
    const bool is_repeat = command.has_tags && pending_command_ && !pending_command_->has_tags &&
                           pending_command_->typed_text == command.typed_text;
    const bool is_client = command.handler == SlashCommand::Handler::client;
    if (is_client || is_repeat || (command.has_tags && is_loading_skill_)) {
      emit_meta("injected", allocate_id(out), out).set_text(text);
    } else {
      append_line(prompt, strip_trailing_context(command.typed_text, out));
    }
    pending_command_ = command;
  }

  // A skill that runs in a separate context returns its entire result as the command's output.
  void end_command_on_output(std::string_view text, Emitter& out) {
    if (!pending_command_ || out.is_sidechain) return;
    if (text.starts_with("<command-")) return pending_command_.reset();
    const bool has_failed = text.starts_with("<local-command-stderr>");
    if (!has_failed && !text.starts_with("<local-command-stdout>")) return;
    if (pending_command_->handler == SlashCommand::Handler::model)
      emit_meta(has_failed ? "error" : "completed", derive_id("completed", out), out);
    pending_command_.reset();
  }

  void on_result(json::Value block, json::Value details, Emitter& out) {
    const std::string_view call_id = block["tool_use_id"].get_text();
    if (block["type"].get_text() == "tool_result") thread_->usage_tracker.on_tool_result();
    emit(Type::tool_result, allocate_id(out), out)
        .set_text(get_content_text(block["content"], out.get_scratch_buffer()))
        .set_call_id(call_id)
        .set_failed(block["is_error"].is_true() || block["content"]["type"].get_text().ends_with("_error"))
        .add_extra("result_file", details["persistedOutputPath"].get_text());
    if (details["durationSeconds"] && details["query"] && !has_reported_searches_)
      emit_search_usage(call_id, details, out);
  }

  // Searches run by the client are billed, but its usage record reports zero for them.
  void emit_search_usage(std::string_view call_id, json::Value details, Emitter& out) {
    std::int64_t search_count = 0;
    for (const json::Value result : details["results"].get_items())
      search_count += result.is_object() ? 1 : 0;
    if (details["searchCount"]) search_count = details["searchCount"].get_integer();
    emit_usage(out).set_usage(call_id, {.web_searches = search_count}).set_model(model_);
  }

  void on_assistant(json::Value record, Emitter& out) {
    const json::Value message = record["message"];
    const json::Value content = message["content"];
    const std::string_view model = message["model"].get_text();
    const auto command = std::exchange(pending_command_, std::nullopt);
    // A built-in command prints output before the next response. This command printed none, so it is a custom
    // command with the same name.
    if (command && command->handler == SlashCommand::Handler::client && command->may_be_custom &&
        !out.is_sidechain && model != "<synthetic>") {
      emit(Type::user, derive_id("prompt", out), out).set_text(command->typed_text);
    }
    is_loading_skill_ = false;
    if (model == "<synthetic>") {
      emit_meta(record["isApiErrorMessage"].is_true() ? "error" : "synthetic", allocate_id(out), out)
          .set_text(get_content_text(content, out.get_scratch_buffer()));
      return;
    }
    model_ = model;
    const std::vector<BilledRequest>& requests =
        thread_->usage_tracker.parse_requests(record, uuid_, out.project);
    std::size_t reported_count = 0;
    const auto attach_model_and_usage = [&](EventBuilder builder) {
      builder.set_model(model);
      if (reported_count > 0 || requests.empty()) return;
      requests[reported_count++].apply_to(builder);
      builder.add_extra("request_id", record["requestId"].get_text());
      has_reported_searches_ = requests.front().usage.web_searches > 0;
    };
    if (!content.get_text().empty())
      attach_model_and_usage(emit(Type::assistant, allocate_id(out), out).set_text(content.get_text()));
    for (const json::Value block : content.get_items()) {
      if (const auto builder = on_block(block, out)) attach_model_and_usage(*builder);
    }
    if (reported_count == 0 && !requests.empty()) attach_model_and_usage(emit_usage(out));
    while (reported_count < requests.size()) requests[reported_count++].apply_to(emit_usage(out));
  }

  std::optional<EventBuilder> on_block(json::Value block, Emitter& out) {
    const std::string_view type = block["type"].get_text();
    if (type == "text") {
      if (trim(block["text"].get_text()).empty()) return std::nullopt;
      return emit(Type::assistant, allocate_id(out), out).set_text(block["text"].get_text());
    }
    if (type == "thinking" || type == "redacted_thinking") {
      return emit(Type::thinking, allocate_id(out), out).set_text(block["thinking"].get_text());
    }
    if (type.ends_with("tool_use")) {
      const std::string_view call_id = block["id"].get_text();
      is_loading_skill_ = is_one_of(block["name"].get_text(), {"Skill", "SlashCommand"});
      return emit(Type::tool_call, allocate_id(out), out)
          .set_tool(block["name"].get_text())
          .set_arguments(block["input"])
          .set_call_id(call_id);
    }
    if (type.ends_with("_tool_result")) {
      on_result(block, {}, out);
    } else if (type != "fallback") {
      out.count_unknown_type(concat({"assistant/", type}));
    }
    return std::nullopt;
  }

  std::string directory_name_;
  bool is_session_known_ = false;
  bool is_agent_file_ = false;
  bool is_in_project_directory_ = false;
  std::map<std::string, ThreadState, std::less<>> threads_;            // By agent.
  std::map<std::string, std::string, std::less<>> pending_summaries_;  // By the uuid of a leaf not yet read.
  std::optional<SlashCommand> pending_command_;                        // Reset by its output or a reply.
  bool is_loading_skill_ = false;
  bool is_caveat_ = false;
  KeyMap<std::string> inline_agents_;  // By record uuid.
  bool is_project_known_ = false;
  bool has_custom_title_ = false;
  bool has_reported_searches_ = false;
  std::string title_;
  std::string model_;
  std::string last_uuid_;
  std::size_t event_count_since_uuid_ = 0;

  // State of the current record.
  std::string_view uuid_;
  std::size_t record_event_count_ = 0;
  std::size_t derived_id_count_ = 0;
  bool follows_caveat_ = false;
  ThreadState* thread_ = nullptr;
};

std::string get_config_directory(const HomeEnvironment& home) {
  return home.get_directory("CLAUDE_CONFIG_DIR", ".claude");
}

std::vector<std::string> get_roots(const HomeEnvironment& home) {
  const std::string config_home = home.get_directory("XDG_CONFIG_HOME", ".config");
  return {join_path(get_config_directory(home), "projects"), join_path(config_home, "claude/projects"),
          home.get_path("Library/Application Support/Claude/local-agent-mode-sessions"),
          join_path(config_home, "Claude/local-agent-mode-sessions")};
}

// Claude Desktop's Cowork gives each task a configuration directory, with the usual layout below it:
// <root>/<account>/<organization>/[agent/]local_<id>/.claude/projects.
constexpr std::string_view kNestedRoot = "/.claude/projects/";

std::string_view strip_nested_root(std::string_view relative_path) {
  const std::size_t offset = relative_path.find(kNestedRoot);
  return offset == std::string_view::npos ? relative_path : relative_path.substr(offset + kNestedRoot.size());
}

bool is_nested_root_ancestor(std::string_view relative_path) {
  const std::string_view name = get_file_name(relative_path);
  return name == "agent" || name.starts_with("local_") || name == ".claude" ||
         relative_path.ends_with("/.claude/projects");
}

bool should_descend(std::string_view relative_path) {
  relative_path = strip_nested_root(relative_path);
  const std::size_t depth = get_path_depth(relative_path);
  return depth == 1 || (depth == 2 && get_file_name(relative_path) != "memory") ||
         concat({relative_path, "/"}).contains("/subagents/") || is_nested_root_ancestor(relative_path);
}

std::string resolve_source_path(const HomeEnvironment& /*home*/, const std::string& path,
                                std::string_view relative_path) {
  relative_path = strip_nested_root(relative_path);
  const bool is_in_project_directory =
      get_path_depth(relative_path) == 2 && get_file_name(relative_path) != "journal.jsonl";
  const bool is_in_subagents_directory =
      relative_path.contains("/subagents/") && get_file_name(relative_path).starts_with(kAgentPrefix);
  return relative_path.ends_with(".jsonl") && (is_in_project_directory || is_in_subagents_directory) ? path
                                                                                                     : "";
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out) {
  return make_line_reader(path, std::make_unique<ClaudeParser>(path, out));
}

std::string describe_retention(const HomeEnvironment& home) {
  constexpr std::int64_t kDefaultRetentionDays = 30;
  constexpr std::int64_t kUnlimitedRetentionDays = 3650;
  json::Parser parser;
  const json::Value setting = parser.parse(
      read_companion_file(join_path(get_config_directory(home), "settings.json")))["cleanupPeriodDays"];
  const std::int64_t days = setting.is_number() ? setting.get_integer() : kDefaultRetentionDays;
  if (days >= kUnlimitedRetentionDays) return "";
  return tl::format(
      "Claude Code deletes its transcripts after {} days (cleanupPeriodDays in its settings.json)", days);
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"Read", ToolClass::read, {.path = "file_path"}},
    {"NotebookRead", ToolClass::read, {.path = "notebook_path"}},
    {"Write", ToolClass::write, {.path = "file_path", .content = "content"}},
    {"Edit", ToolClass::edit, {.path = "file_path", .old_text = "old_string", .new_text = "new_string"}},
    {"MultiEdit", ToolClass::edit, {.path = "file_path", .old_text = "old_string", .new_text = "new_string"}},
    {"NotebookEdit", ToolClass::edit, {.path = "notebook_path", .content = "new_source"}},
    {"Bash", ToolClass::shell, {.command = "command"}},
    {"Agent", ToolClass::delegate},
    {"Task", ToolClass::delegate},
    {"Skill", ToolClass::delegate},
    {"Workflow", ToolClass::delegate},
});

}  // namespace

extern const Adapter kClaude{.runtime = "claude",
                             .colour = {"#e58a3c", "#eb9d58"},
                             .resume_command_prefix = "claude --resume ",
                             .tools = kTools,
                             .get_roots = get_roots,
                             .should_descend = should_descend,
                             .resolve_source_path = resolve_source_path,
                             .open_reader = open_reader,
                             .describe_retention = describe_retention};

}  // namespace tl::adapters::claude
