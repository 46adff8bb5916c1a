// Gemini CLI: <root>/<project>/chats/session-*.jsonl, a log in which a message is written again whenever it
// changes. Before 0.39 it was one .json object. Sub-agents are in chats/<parent session>/.

#include "adapters/common/content.hpp"
#include "adapters/common/documents.hpp"
#include "adapters/common/parts.hpp"
#include "adapters/common/record_emitter.hpp"
#include "adapters/gemini/project.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::gemini {
namespace {

Usage parse_usage(json::Value counts) {
  return subtract_cached_input(
      {.input = parse_token_count(counts["input"]) + parse_token_count(counts["tool"]),
       .cache_read = parse_token_count(counts["cached"]),
       .output = parse_token_count(counts["output"]) + parse_token_count(counts["thoughts"]),
       .reasoning = parse_token_count(counts["thoughts"])});
}

class GeminiParser final : public RecordParser {
 public:
  GeminiParser(const std::string& path, Emitter& out) : path_(path), is_log_(path.ends_with(".jsonl")) {
    const std::string_view directory = get_parent_path(path);
    out.is_sidechain = get_file_name(directory) != "chats";
    if (out.is_sidechain) parent_session_ = get_file_name(directory);
    project_directory_ = get_parent_path(out.is_sidechain ? get_parent_path(directory) : directory);
    out.session = out.file_stem;
  }

  bool prepare_pass(bool /*can_wait*/, Emitter& out) override {
    if (!out.project.empty()) return true;
    ProjectIdentity project = find_project(project_directory_, path_);
    out.project = std::move(project.path);
    out.project_digest = std::move(project.digest);
    return true;
  }

  void on_record(json::Value record, Emitter& out) override {
    const bool follows_restart = std::exchange(has_restarted_, false);
    if (record["id"]) return on_message(record, follows_restart, out);
    flush_deferred_records(out);
    is_in_history_copy_ = false;
    if (const json::Value changes = record["$set"]) {
      on_changes(changes, out);
    } else if (record["sessionId"]) {
      on_header(record, out);
    } else if (record["$rewindTo"]) {
      out.emit_meta("rewind", out.make_occurrence_id("rewind"));
    } else if (!record["$patch"]) {
      out.count_unknown_type(record.size() > 0 ? (*record.get_members()).key : "");
    }
  }

  [[nodiscard]] bool has_deferred_records() const override { return ambiguous_prompt_.has_value(); }

  void flush_deferred_records(Emitter& /*out*/) override {
    if (auto prompt = std::exchange(ambiguous_prompt_, std::nullopt))
      emit_user_text(prompt->text, prompt->record_emitter);
  }

 private:
  // Which events of a message or a tool call have been emitted.
  struct EmissionState {
    bool has_start = false;
    bool has_text = false;
    bool has_end = false;  // The usage of a message, or the result of a call.
  };

  struct DeferredPrompt {
    RecordEmitter record_emitter;
    std::string text;
  };

  void on_header(json::Value header, Emitter& out) {
    if (!std::exchange(has_header_, true)) {
      out.session = get_non_empty(header["sessionId"].get_text(), out.file_stem);
      out.is_sidechain = out.is_sidechain || header["kind"].get_text() == "subagent";
      out.set_time(header["startTime"]);
      out.emit_meta("session", out.make_id(out.session, "header"))
          .add_extra("parent_session_id", parent_session_);
    }
    for (const json::Value message : header["messages"].get_items()) on_message(message, false, out);
    on_summary(header["summary"].get_text(), out);
  }

  void on_changes(json::Value changes, Emitter& out) {
    has_restarted_ = static_cast<bool>(changes["sessionId"]);
    on_summary(changes["summary"].get_text(), out);
    // A `messages` snapshot repeats the history with new timestamps. It can also contain a response, and its
    // prompt, that no other record has.
    json::Value prompt;
    for (const json::Value message : changes["messages"].get_items()) {
      if (message["type"].get_text() == "user") {
        prompt = message;
        continue;
      }
      const json::Value preceding_prompt = std::exchange(prompt, {});
      if (!message["tokens"]) continue;
      const Key id = make_message_id(message, out);
      if (preceding_prompt && emission_states_.find(id) == nullptr) on_message(preceding_prompt, false, out);
      flush_deferred_records(out);
      is_in_history_copy_ = false;
      on_reply(message, id, out);
    }
  }

  // A sub-agent's summary is skipped, because it duplicates the result in its last tool call.
  void on_summary(std::string_view summary, Emitter& out) {
    if (out.is_sidechain || summary.empty()) return;
    // A resumed .json session continues in a .jsonl file, which then has the current title.
    is_log_ || exists(path_ + "l") ? title_log_.emit_change(out, summary) : emit_title(out, summary);
  }

  static Key make_message_id(json::Value message, const Emitter& out) {
    return out.make_id(out.session, message["id"].get_text());
  }

  // Chat compression writes a summary, a fixed reply and the retained history as new messages. The model's
  // messages among them have array `content` and no `model`. The next `$` record ends the copy.
  void on_message(json::Value message, bool follows_restart, Emitter& out) {
    const std::string_view type = message["type"].get_text();
    if (is_log_ && type == "gemini")
      is_in_history_copy_ = message["content"].is_array() && !message["model"] && !message["tokens"];
    if (is_in_history_copy_ && ambiguous_prompt_) {
      ambiguous_prompt_->record_emitter.emit_meta("compaction").set_text(ambiguous_prompt_->text);
      ambiguous_prompt_.reset();
    }
    flush_deferred_records(out);
    if (is_in_history_copy_) return;

    const Key id = make_message_id(message, out);
    if (type == "gemini") return on_reply(message, id, out);
    if (std::exchange(emission_states_[id].has_start, true)) return;
    out.set_time(message["timestamp"]);
    if (type == "user") return on_user(message, id, follows_restart, out);
    if (!is_one_of(type, {"info", "warning", "error"})) out.count_unknown_type(type);
    const std::string_view text = join_parts_text(message["content"], out.get_scratch_buffer());
    const bool is_interruption = type == "info" &&
                                 is_one_of(text, {"Request cancelled.", "User cancelled the request."}) &&
                                 !std::exchange(is_interrupted_, true);
    RecordEmitter(out, id)
        .emit_meta(is_interruption ? "interrupted" : get_non_empty(type, "unknown"))
        .set_text(text);
  }

  void on_user(json::Value message, Key id, bool follows_restart, Emitter& out) {
    const json::Value display_content = message["displayContent"];
    RecordEmitter record_emitter(out, id);
    std::string joined_text;
    for_each_part(display_content ? display_content : message["content"], [&](json::Value part) {
      append_line(
          joined_text,
          record_emitter.emit_leading_context(
              record_emitter.emit_leading_context(get_part_text(part), "session_context"), "hook_context"));
    });
    // Text in a message with function responses is also tool output.
    if (message["content"].at(0)["functionResponse"]) return;
    is_interrupted_ = false;
    const bool has_snapshot_tag = !display_content && joined_text.contains("<state_snapshot>");
    if (has_snapshot_tag && starts_with_element(joined_text, "state_snapshot")) {
      is_in_history_copy_ = is_log_;
      record_emitter.emit_meta("compaction").set_text(joined_text);
    } else if (is_log_ && (has_snapshot_tag || follows_restart) && !joined_text.empty()) {
      ambiguous_prompt_ = DeferredPrompt{record_emitter, joined_text};
    } else {
      emit_user_text(joined_text, record_emitter);
    }
  }

  void on_reply(json::Value message, Key id, Emitter& out) {
    const std::string_view model = message["model"].get_text();
    const Usage usage = parse_usage(message["tokens"]);
    EmissionState& state = emission_states_[id];
    out.set_time(message["timestamp"]);
    RecordEmitter record_emitter(out, id);
    record_emitter.set_model(model);
    if (usage != Usage{} && !std::exchange(state.has_end, true)) record_emitter.set_usage(usage);
    if (!std::exchange(state.has_start, true)) {
      is_interrupted_ = false;
      for (const json::Value thought : message["thoughts"].get_items()) {
        std::string joined_text(thought["subject"].get_text());
        append_line(joined_text, thought["description"].get_text());
        record_emitter.emit_thinking(joined_text);
      }
    }
    if (!state.has_text) {
      std::string joined_text;
      for_each_part(message["content"], [&](json::Value part) {
        if (!part["thought"].is_true()) joined_text += get_part_text(part);
      });
      state.has_text = !trim(joined_text).empty();
      record_emitter.emit_assistant_text(joined_text);
    }
    record_emitter.finish();
    on_calls(message["toolCalls"], id, model, out);
  }

  void on_calls(json::Value calls, Key message_id, std::string_view model, Emitter& out) {
    bool has_new_result = false;
    for (const bool is_result_pass : {false, true}) {
      std::uint64_t index = 0;
      for (const json::Value call : calls.get_items()) {
        const std::string_view call_id = call["id"].get_text();
        const std::string_view tool = call["name"].get_text();
        const std::string_view status = call["status"].get_text();
        const Key id = message_id.derive(hash64(call_id, call_id.empty() ? ++index : 0));
        EmissionState& state = emission_states_[id];
        if (!is_result_pass) {
          if (!std::exchange(state.has_start, true))
            RecordEmitter(out, id).set_model(model).emit_tool_call(call_id, tool, call["args"]);
        } else if (is_one_of(status, {"success", "error", "cancelled"}) &&
                   !std::exchange(state.has_end, true)) {
          out.set_time(call["timestamp"]);
          const std::string_view text = join_parts_text(call["result"], out.get_scratch_buffer());
          RecordEmitter(out, id)
              .emit_tool_result(call_id, tool, text)
              .set_failed(status != "success" || (tool == "run_shell_command" && has_shell_failure(text)));
          has_new_result = true;
        }
      }
    }
    if (has_new_result) emit_turn_end(calls, message_id, out);
  }

  // A turn ends without a reply after a sub-agent's `complete_task`, or if all its calls are cancelled.
  void emit_turn_end(json::Value calls, Key message_id, Emitter& out) {
    bool are_all_cancelled = true;
    for (const json::Value call : calls.get_items()) {
      const std::string_view status = call["status"].get_text();
      if (status == "success" && call["name"].get_text() == "complete_task") {
        out.emit_meta("completed", message_id.derive(hash64("completed")));
        return;
      }
      are_all_cancelled = are_all_cancelled && status == "cancelled";
    }
    if (!are_all_cancelled) return;
    is_interrupted_ = true;
    out.emit_meta("interrupted", message_id.derive(hash64("interrupted")));
  }

  const std::string path_;
  const bool is_log_;
  std::string project_directory_;
  std::string parent_session_;
  bool has_header_ = false;
  bool has_restarted_ = false;  // The previous record reopened the log, after a resume or a compression.
  bool is_in_history_copy_ = false;
  bool is_interrupted_ = false;  // The current turn has its `interrupted` event.
  TitleLog title_log_;
  std::optional<DeferredPrompt>
      ambiguous_prompt_;  // A prompt or a compaction summary, depending on the next record.
  KeyMap<EmissionState> emission_states_;
};

std::string get_gemini_directory(const HomeEnvironment& home) {
  return to_absolute_path(join_path(home.get_directory("GEMINI_CLI_HOME", "."), ".gemini"));
}

// The client uses the second root under the macOS sandbox.
std::vector<std::string> get_roots(const HomeEnvironment& home) {
  const std::string directory = get_gemini_directory(home);
  return {join_path(directory, "tmp"), join_path(get_parent_path(directory), ".cache/.gemini/tmp")};
}

bool should_descend(std::string_view relative_path) {
  const std::size_t depth = get_path_depth(relative_path);
  return depth == 1 || (depth <= 3 && split(relative_path, '/')[1] == "chats");
}

std::string resolve_source_path(const HomeEnvironment& /*home*/, const std::string& path,
                                std::string_view relative_path) {
  const bool is_in_chats_directory =
      get_path_depth(relative_path) >= 3 && should_descend(get_parent_path(relative_path));
  return is_in_chats_directory && (relative_path.ends_with(".jsonl") || relative_path.ends_with(".json"))
             ? path
             : "";
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out) {
  return (path.ends_with(".json") ? make_document_reader : make_line_reader)(
      path, std::make_unique<GeminiParser>(path, out));
}

std::string describe_retention(const HomeEnvironment& home) {
  json::Parser parser;
  const json::Value setting = read_client_settings(join_path(get_gemini_directory(home), "settings.json"),
                                                   parser)["general"]["sessionRetention"];
  if (setting["enabled"] && !setting["enabled"].is_true()) return "";
  const std::string_view max_age = get_non_empty(setting["maxAge"].get_text(), "30d");
  return tl::format(
      "Gemini CLI deletes its transcripts after {} (general.sessionRetention in its settings.json)",
      max_age.ends_with('d') ? concat({max_age.substr(0, max_age.size() - 1), " days"})
                             : std::string(max_age));
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"read_file", ToolClass::read, {.path = "file_path"}},
    {"read_file", ToolClass::read, {.path = "absolute_path"}},
    {"write_file", ToolClass::write, {.path = "file_path", .content = "content"}},
    {"replace", ToolClass::edit, {.path = "file_path", .old_text = "old_string", .new_text = "new_string"}},
    {"run_shell_command", ToolClass::shell, {.command = "command"}},
    {"invoke_agent", ToolClass::delegate},
    {"delegate_to_agent", ToolClass::delegate},
});

}  // namespace

extern const Adapter kGemini{.runtime = "gemini",
                             .colour = {"#4a7fe0", "#6697f0"},
                             .resume_command_prefix = "gemini --resume ",
                             .tools = kTools,
                             .get_roots = get_roots,
                             .should_descend = should_descend,
                             .resolve_source_path = resolve_source_path,
                             .open_reader = open_reader,
                             .describe_retention = describe_retention};

}  // namespace tl::adapters::gemini
