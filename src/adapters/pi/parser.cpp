#include "adapters/pi/parser.hpp"

#include "adapters/common/content.hpp"
#include "adapters/common/deferred_records.hpp"
#include "adapters/common/line_reader.hpp"
#include "adapters/common/record_emitter.hpp"
#include "adapters/pi/prompts.hpp"
#include "adapters/pi/usage.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::pi {
namespace {

std::string_view strip_extension(std::string_view name) { return name.substr(0, name.rfind(".jsonl")); }

// Session files and their sub-agent directories are named like `2027-01-02T16-43-38-411Z_<id>`.
bool has_timestamp_prefix(std::string_view name) {
  return name.size() > 25 && name[10] == 'T' && name.substr(23, 2) == "Z_";
}

std::string_view parse_session_id(std::string_view name) {
  return strip_extension(name.substr(name.find('_') + 1));
}

// Returns the session id of the last timestamped component of `path`, or an empty string.
std::string_view find_enclosing_session(std::string_view path) {
  std::string_view session;
  for (const std::string_view name : split(path, '/')) {
    if (has_timestamp_prefix(name)) session = parse_session_id(name);
  }
  return session;
}

// omp gives entries imported from Claude Code the id `claude-<uuid>-<part>-<number>`. Returns the uuid, or an
// empty string for any other `id`.
std::string_view get_claude_uuid(std::string_view id) {
  constexpr std::string_view kPrefix = "claude-";
  if (!id.starts_with(kPrefix) || id.starts_with("claude-line-")) return {};
  id.remove_prefix(kPrefix.size());
  // Only digits and dashes follow `<part>`.
  const std::size_t dash = id.rfind('-', id.find_last_not_of("-0123456789"));
  return dash == std::string_view::npos ? std::string_view() : id.substr(0, dash);
}

bool is_codex_import(json::Value record) { return record["id"].get_text().starts_with("codex-"); }

// Imported user messages can include context that Codex injected.
bool is_codex_context(std::string_view text) {
  return starts_with_any(trim(text), {"<environment_context>", "<user_instructions>", "<turn_aborted>",
                                      "# AGENTS.md instructions"});
}

bool is_imported_prompt(json::Value record, Emitter& out) {
  const json::Value message = record["message"];
  return message["role"].get_text() == "user" &&
         !is_codex_context(get_content_text(message["content"], out.get_scratch_buffer()));
}

// Returns the `meta` kind for an abnormal stop, or an empty string if the response ended normally.
std::string_view get_stop_kind(json::Value message) {
  constexpr std::int64_t kSilentAbortFlag = 0x0200'0000;
  const std::string_view reason = message["stopReason"].get_text();
  if (reason == "error") return "error";
  if (reason != "aborted") return {};
  // omp also aborts a response internally, for example to compact, and then continues.
  const bool is_silent = (message["errorId"].get_integer() & kSilentAbortFlag) != 0 ||
                         message["errorMessage"].get_text() == "__omp.silent_abort__";
  return is_silent ? "aborted" : "interrupted";
}

bool is_metadata_type(std::string_view type) {
  return is_one_of(
      type, {"session_init", "credential_pin", "context_edit", "label", "mode_change", "service_tier_change",
             "reset_boundary", "ttsr_injection", "mcp_tool_selection", "sampling_change", "model_preset"});
}

class PiParser final : public RecordParser {
 public:
  PiParser(const std::string& path, Emitter& out)
      : sessions_directory_(get_parent_path(get_parent_path(path))) {
    const std::string_view name = get_file_name(path);
    out.file_stem = strip_extension(name);
    out.session = parse_session_id(name);
    if (!has_timestamp_prefix(name)) spawning_session_ = find_enclosing_session(path);
    out.is_sidechain = !spawning_session_.empty();
  }

  void on_record(json::Value record, Emitter& out) override {
    const std::string_view type = record["type"].get_text();
    if (type == "title") {
      title_ = record["title"].get_text();
    } else if (type == "session") {
      on_header(record, out);
    } else if (has_header_ || !out.is_sidechain) {  // A sub-agent directory also contains tool output files.
      if (is_codex_import(record) && codex_entries_.get_byte_count() < kMaxLineBytes)
        return codex_entries_.add_record(record, out);
      if (!codex_entries_.empty() && type == "title_change") return emit_entry(record, out);
      emit_codex_entries(record, out);
      emit_entry(record, out);
    }
  }

  [[nodiscard]] bool has_deferred_records() const override {
    return !codex_entries_.empty() || pending_stop_.has_value();
  }

  void flush_deferred_records(Emitter& out) override {
    emit_codex_entries({}, out);
    emit_stop(out);
  }

 private:
  // The stop event of an aborted or failed response with tool calls. omp still writes a result for each
  // unexecuted call, and this event must follow those results.
  struct PendingStop {
    RecordEmitter record_emitter;
    std::string_view kind;
    std::string text, model;
    std::uint64_t line;
    std::size_t pending_call_count;
  };

  void emit_entry(json::Value record, Emitter& out) {
    const std::string_view type = record["type"].get_text();
    if (pending_stop_ && type != "custom" && record["message"]["role"].get_text() != "toolResult")
      emit_stop(out);
    out.set_time(record["timestamp"]);
    const std::string_view uuid = get_claude_uuid(record["id"].get_text());
    if (!uuid.empty()) return emit_claude_entry(record, uuid, out);
    RecordEmitter record_emitter(out, make_record_id(record, type, out));
    on_entry(record, type, record_emitter, out);
    record_emitter.finish();
  }

  // Uses the event ids and the usage key that the Claude Code adapter assigns to the same record.
  void emit_claude_entry(json::Value record, std::string_view uuid, Emitter& out) {
    const std::string_view type = record["type"].get_text();
    if (type == "model_change") return;  // Generated by the import; each response has its model.
    const Key id = Emitter::make_foreign_id("claude", uuid);
    if (id != std::exchange(claude_record_id_, id)) claude_event_index_ = 0;
    out.copied_from = ParentSession{.runtime = "claude"};
    update_claude_usage_key(record, out);
    RecordEmitter record_emitter(out, id);
    on_entry(record, type, record_emitter.use_sequential_ids(claude_event_index_), out);
    record_emitter.finish();
    out.copied_from.reset();
  }

  // As in the Claude Code adapter, responses that share an id are distinguished by their input token count.
  void update_claude_usage_key(json::Value record, const Emitter& out) {
    const json::Value message = record["message"];
    if (message["role"].get_text() != "assistant") return;
    const std::string_view id = message["responseId"].get_text();
    const std::int64_t tokens_in = parse_usage(message["usage"]).get_tokens_in();
    const bool has_same_input = std::exchange(claude_tokens_in_, tokens_in) == tokens_in;
    if (id.empty() || is_unique_response_id(id)) {
      claude_usage_key_ = id;
    } else if (!has_same_input || !claude_usage_key_.starts_with(concat({id, "/"}))) {
      claude_usage_key_ =
          make_scoped_usage_key(id, out.project, record["timestamp"].get_time().value_or(0), tokens_in);
    }
  }

  // Emits the deferred Codex entries. Their session id is only in `next_record`, which follows them.
  void emit_codex_entries(json::Value next_record, Emitter& out) {
    if (codex_entries_.empty()) return;
    const bool has_source_id = next_record["customType"].get_text() == "foreign_session_import";
    ParentSession parent_session{
        "codex", has_source_id ? std::string(next_record["data"]["sourceId"].get_text()) : ""};
    if (!parent_session.session.empty()) {
      out.set_time(next_record["timestamp"]);
      emit_import_marker(out, parent_session.runtime, parent_session.session);
    }
    std::int64_t prompt_count = 0;
    codex_entries_.replay(out, [&](json::Value record) {
      prompt_count += is_imported_prompt(record, out) ? 1 : 0;
      parent_session.prompt_count = std::max<std::int64_t>(prompt_count, 1);
      if (!parent_session.session.empty()) out.copied_from = parent_session;
      emit_entry(record, out);
    });
    out.copied_from.reset();
  }

  void emit_stop(Emitter& out) {
    auto stop = std::exchange(pending_stop_, std::nullopt);
    if (!stop) return;
    const std::uint64_t current_line = out.get_line();
    out.begin_record(stop->line);
    stop->record_emitter.set_model(stop->model).emit_meta(stop->kind).set_text(stop->text);
    out.begin_record(current_line);
  }

  void on_header(json::Value header, Emitter& out) {
    if (std::exchange(has_header_, true)) return;
    out.set_time(header["timestamp"]);
    if (!header["id"].get_text().empty()) out.session = header["id"].get_text();
    if (out.is_sidechain) out.file_stem = out.session;
    out.project = header["cwd"].get_text();
    // `parent` is a session id or a file path.
    const std::string_view parent =
        get_non_empty(header["parentSession"].get_text(), header["branchedFrom"].get_text());
    out.emit_meta("session", out.make_id(out.session, "header"))
        .add_extra("version", header["version"])
        .add_extra(
            "parent_session_id",
            get_non_empty(parent.contains('/') ? find_enclosing_session(parent) : parent, spawning_session_));
    // A rename also appends a record, so the header's title is not marked as the current title.
    TitleLog().emit_change(out, get_non_empty(title_, header["title"].get_text()));
  }

  // An entry id has only 32 bits, so the time is included. Version 1 had no ids; its migration generates `id`
  // and `parentId` as the last two keys, and ids in that position are ignored.
  Key make_record_id(json::Value record, std::string_view type, Emitter& out) {
    std::array<std::string_view, 2> last_keys;
    for (const json::Member member : record.get_members()) last_keys = {last_keys[1], member.key};
    const bool is_generated_id = last_keys[0] == "id" && last_keys[1] == "parentId";
    const std::string_view id = record["id"].get_text();
    const Millis time = out.get_time().value_or(0);
    if (!id.empty() && !is_generated_id) return out.make_id(id).derive(time);
    const json::Value message = record["message"];
    if (!message) return out.make_occurrence_id(type);
    const Key base_id =
        out.make_id(message["toolCallId"].get_text(), message["role"].get_text()).derive(time);
    return occurrence_counter_.make_unique_id(message["toolCallId"]
                                                  ? base_id
                                                  : base_id.derive(hash_text_shape(get_content_text(
                                                        message["content"], out.get_scratch_buffer()))));
  }

  void on_entry(json::Value record, std::string_view type, RecordEmitter& record_emitter, Emitter& out) {
    if (type == "message") return on_message(record["message"], record_emitter, out);
    if (const Usage usage = parse_usage(record["usage"]); usage != Usage{}) {
      record_emitter.set_model(get_non_empty(record["model"].get_text(), model_)).set_usage(usage);
    }
    if (type == "custom") {
      const std::string_view custom_type = record["customType"].get_text();
      if (!is_one_of(custom_type, {"tool_execution_start", "session_exit"}))
        record_emitter.emit_meta(type).add_extra("custom_type", custom_type);
    } else if (type == "custom_message") {
      const std::string_view text = get_content_text(record["content"], out.get_scratch_buffer());
      if (!emit_custom_prompt(record, text, record_emitter))
        record_emitter.emit_meta(type).set_text(text).add_extra("custom_type", record["customType"]);
    } else if (type == "compaction" || type == "branch_summary") {
      record_emitter.emit_meta(type)
          .set_text(record["summary"].get_text())
          .add_extra("tokens_before", record["tokensBefore"])
          .add_extra("first_kept_entry", record["firstKeptEntryId"]);
    } else if (type == "title_change") {
      record_emitter.emit_meta(type).set_text(record["title"].get_text());
    } else if (type == "session_info") {
      record_emitter.emit_meta("title").set_text(record["name"].get_text());
    } else if (type == "model_change") {
      const std::string_view qualified_model = record["model"].get_text();
      const std::string_view model =
          get_non_empty(record["modelId"].get_text(), qualified_model.substr(qualified_model.find('/') + 1));
      if (is_one_of(record["role"].get_text(), {"", "default"})) model_ = model;
      record_emitter.emit_meta(type).set_model(model);
    } else if (type == "thinking_level_change") {
      record_emitter.emit_meta(type).add_extra("level", record["thinkingLevel"]);
    } else if (is_metadata_type(type)) {
      if (type == "service_tier_change") service_tiers_.apply_change(record["serviceTier"]);
      record_emitter.emit_meta(type);
    } else if (type != "usage" && type != "model_usage") {
      out.count_unknown_type(type);
      record_emitter.emit_meta("unknown").add_extra("omp_type", type);
    }
  }

  void on_message(json::Value message, RecordEmitter& record_emitter, Emitter& out) {
    const std::string_view role = message["role"].get_text();
    if (role == "assistant") return on_reply(message, record_emitter, out);
    const std::string_view text = get_content_text(message["content"], out.get_scratch_buffer());
    if (role == "toolResult") {
      on_result(message, text, record_emitter, out);
    } else if (role != "user") {
      if (emit_custom_prompt(message, text, record_emitter)) return;
      std::string displayed_text(role == "system" ? "" : text);
      for (const std::string_view key : {"command", "code", "output"})
        append_line(displayed_text, message[key].get_text());
      record_emitter.emit_meta("message").set_text(displayed_text).add_extra("role", role);
    } else if (message["synthetic"].is_true() || (out.copied_from && is_codex_context(text))) {
      record_emitter.emit_injected(text);
    } else if (out.copied_from && text.starts_with("[Request interrupted by user")) {
      record_emitter.emit_meta("interrupted").set_text(text);
    } else if (message["attribution"].get_text() == "agent") {
      record_emitter.emit_meta("task").set_text(text);
    } else {
      emit_prompt_or_skill(text, record_emitter);
    }
  }

  void on_result(json::Value message, std::string_view text, RecordEmitter& record_emitter, Emitter& out) {
    // A tool can make its own model requests. The usage in `details` is ignored: it is the sum of a
    // sub-agent's file.
    if (message["usage"] && !contains_saved_session(message["details"], sessions_directory_))
      record_emitter.set_model(get_non_empty(message["model"].get_text(), model_))
          .set_usage(parse_usage(message["usage"]));
    const std::string_view tool = message["toolName"].get_text();
    const bool has_failed = message["isError"].is_true();
    record_emitter.emit_tool_result(message["toolCallId"].get_text(), tool, text).set_failed(has_failed);
    if (tool == "yield" && !has_failed) record_emitter.emit_meta("completed");  // A sub-agent's last step.
    if (pending_stop_ && --pending_stop_->pending_call_count == 0) emit_stop(out);
  }

  void on_reply(json::Value message, RecordEmitter& record_emitter, Emitter& out) {
    if (message["model"].is_string()) model_ = message["model"].get_text();
    const std::string_view stop_kind = get_stop_kind(message);
    if (out.copied_from && model_ == "<synthetic>") {
      record_emitter.emit_meta(get_non_empty(stop_kind, "synthetic"))
          .set_text(get_content_text(message["content"], out.get_scratch_buffer()));
      return;
    }
    // An import repeats a response's usage with each of its blocks.
    const bool is_from_claude = out.copied_from && out.copied_from->runtime == "claude";
    const std::string_view response_id = out.copied_from ? message["responseId"].get_text() : "";
    record_emitter.set_model(model_).set_usage(
        parse_usage(message["usage"]), is_from_claude ? std::string_view(claude_usage_key_) : response_id);
    service_tiers_.set_pricing(message, record_emitter);
    record_emitter.emit_assistant_text(message["content"].get_text());
    bool has_text = !trim(message["content"].get_text()).empty();
    std::size_t call_count = 0;
    for (const json::Value block : message["content"].get_items()) {
      const std::string_view type = block["type"].get_text();
      if (type == "text" || type == "image") {
        record_emitter.emit_assistant_text(get_block_text(block));
        has_text = has_text || !trim(get_block_text(block)).empty();
      } else if (type == "thinking" || type == "redactedThinking") {
        record_emitter.emit_thinking(block["thinking"].get_text());
      } else if (type == "toolCall") {
        record_emitter.emit_tool_call(block["id"].get_text(), block["name"].get_text(), block["arguments"]);
        ++call_count;
      } else {
        out.count_unknown_type(concat({"assistant/", type}));
        record_emitter.emit_meta("block").add_extra("omp_block", type);
      }
    }
    if (out.copied_from) return;  // The stop reason of an imported message is synthetic.
    const std::string_view error = message["errorMessage"].get_text();
    if (!stop_kind.empty() && call_count > 0) {
      pending_stop_ =
          PendingStop{record_emitter, stop_kind, std::string(error), model_, out.get_line(), call_count};
    } else if (!stop_kind.empty()) {
      record_emitter.emit_meta(stop_kind).set_text(error);
    } else if (!has_text && call_count == 0 && message["stopReason"].get_text() == "stop") {
      record_emitter.finish();
      record_emitter.emit_meta("completed");
    }
  }

  const std::string sessions_directory_;
  std::string spawning_session_;
  std::string title_;
  std::string model_;
  bool has_header_ = false;
  OccurrenceCounter occurrence_counter_;
  ServiceTierTracker service_tiers_;
  std::optional<PendingStop> pending_stop_;
  Key claude_record_id_;
  std::string claude_usage_key_;
  std::int64_t claude_tokens_in_ = 0;
  std::uint64_t claude_event_index_ = 0;
  DeferredRecords codex_entries_;
};

}  // namespace

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out) {
  return make_line_reader(path, std::make_unique<PiParser>(path, out));
}

}  // namespace tl::adapters::pi
