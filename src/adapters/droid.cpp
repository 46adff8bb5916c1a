// Factory Droid: <root>/<project>/<session>.jsonl. Token counts are only in <session>.settings.json, as the
// session's running total; that file is a separate source.

#include "adapters/common/content.hpp"
#include "adapters/common/documents.hpp"
#include "adapters/common/record_emitter.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::droid {
namespace {

constexpr std::string_view kSettingsSuffix = ".settings.json";
constexpr std::string_view kReminderTag = "system-reminder";
constexpr std::string_view kNotificationTag = "system-notification";

// Old headers have no `cwd`. The fallback is the directory name, in which `-` and `/` are indistinguishable.
void apply_session_attributes(std::string_view transcript_path, json::Value header, Emitter& out) {
  const std::string_view directory_name = get_file_name(get_parent_path(transcript_path));
  out.file_stem = get_file_stem(transcript_path);
  out.session = get_non_empty(header["id"].get_text(), out.file_stem);
  out.project = header["cwd"].get_text();
  if (out.project.empty() && directory_name.starts_with('-'))
    out.project = replace_all(directory_name, "-", "/");
  out.is_sidechain = !header["callingSessionId"].get_text().empty();
}

bool is_hidden(json::Value message) {
  return is_one_of(message["visibility"].get_text(), {"llm_only", "user_only"}) ||
         message["hiddenFromUserViews"].is_true() || message["hookEventName"];
}

// `sessionTitle` stays a placeholder until a title is generated, while `title` already has the first prompt.
std::string_view get_title(json::Value header) {
  for (const std::string_view key : {"sessionTitle", "title"}) {
    const std::string_view title = header[key].get_text();
    if (!is_one_of(trim(title), {"", "New Session", "Start new chat"}) &&
        !trim(title).starts_with("<system-"))
      return title;
  }
  return {};
}

// Returns the `meta` kind for `reason`, or an empty string if the turn ended normally.
std::string_view get_failure_kind(std::string_view reason) {
  if (is_one_of(reason, {"", "completed", "spec_handoff"})) return {};
  return is_one_of(reason, {"cancelled", "permission_rejected", "process_exit"}) ? "interrupted" : "error";
}

bool is_interruption(std::string_view text) {
  return is_one_of(trim(text), {"Request interrupted by user", "Request cancelled by user"});
}

// A custom command is recorded as `/name is running`. Returns the name, or an empty string for any other
// `text`.
std::string_view get_running_command(std::string_view text) {
  const std::string_view line = take_line(text);
  const std::string_view command = line.substr(0, line.find(' '));
  const bool is_announcement = command.starts_with('/') && line.substr(command.size()) == " is running" &&
                               (trim(text).empty() || starts_with_element(text, kNotificationTag));
  return is_announcement ? command.substr(1) : std::string_view();
}

void emit_user_message(std::string_view text, RecordEmitter& record_emitter) {
  std::string_view command = get_running_command(text);
  std::string_view arguments = text;
  if (!command.empty()) take_line(arguments);
  const std::string_view expansion =
      starts_with_element(arguments, kNotificationTag) ? take_element(arguments, kNotificationTag) : "";
  if (command.empty() && expansion.contains("The user has selected the following skill"))
    command = get_element_text(expansion, "name");
  command.empty() ? record_emitter.emit_prompt(text)
                  : record_emitter.emit_command(command, arguments, expansion);
}

class DroidTranscriptParser final : public RecordParser {
 public:
  explicit DroidTranscriptParser(std::string path) : path_(std::move(path)) {}

  void on_record(json::Value record, Emitter& out) override {
    const std::string_view type = record["type"].get_text();
    if (!std::exchange(has_session_attributes_, true))
      apply_session_attributes(path_, type == "session_start" ? record : json::Value(), out);
    out.set_time(record["timestamp"]);
    if (type == "session_start") return on_header(record, out);

    const std::string_view id = get_non_empty(record["id"].get_text(), record["turnId"].get_text());
    RecordEmitter record_emitter(out, id.empty() ? out.make_occurrence_id(type)
                                                 : out.make_id(id, type).derive(out.get_time().value_or(0)));
    if (type == "message") {
      on_message(record["message"], record_emitter, out);
    } else if (type == "agent_turn_outcome") {
      on_outcome(record["reason"], record_emitter);
    } else if (type == "compaction_state") {
      record_emitter.emit_meta(type).set_text(record["summaryText"].get_text());
    } else if (type == "todo_state") {
      const json::Value todos = record["todos"]["todos"];
      const std::size_t todo_count =
          todos.get_text().empty() ? todos.size() : split(trim(todos.get_text()), '\n').size();
      record_emitter.emit_meta(type).add_extra("todo_count", static_cast<std::int64_t>(todo_count));
    } else {
      out.count_unknown_type(type);
      record_emitter.emit_meta("unknown").add_extra("droid_type", type);
    }
  }

 private:
  // The client rewrites the header to rename the session, so the event id includes the title's shape.
  static void on_header(json::Value header, Emitter& out) {
    const std::string_view title = get_title(header);
    out.is_fork = static_cast<bool>(header["forkedAtMessageId"]);
    out.emit_meta("session_start", out.make_id(out.session, "header").derive(hash_text_shape(title)))
        .set_text(title)
        .mark_current_title()
        .add_extra("version", header["version"])
        .add_extra("parent_session_id",
                   get_non_empty(header["callingSessionId"].get_text(), header["parent"].get_text()));
  }

  void on_outcome(json::Value reason, RecordEmitter& record_emitter) {
    const std::string_view failure_kind = get_failure_kind(reason.get_text());
    const bool is_redundant = failure_kind.empty()
                                  ? last_event_ == LastEvent::reply
                                  : failure_kind == "interrupted" && last_event_ == LastEvent::interruption;
    record_emitter.emit_meta(is_redundant ? "agent_turn_outcome" : get_non_empty(failure_kind, "completed"))
        .add_extra("reason", reason);
  }

  // Handles a message hidden from the user or the model. Its text is not stored, but it can indicate a
  // command or an interruption.
  void on_hidden_message(json::Value message, RecordEmitter& record_emitter, Emitter& out) {
    const std::string_view text = get_content_text(message["content"], out.get_scratch_buffer());
    const bool is_stop = is_interruption(text);
    if (is_stop) last_event_ = LastEvent::interruption;
    record_emitter.emit_meta(is_stop ? "interrupted" : "injected")
        .add_extra("visibility", message["visibility"]);
    if (const std::string_view command = get_running_command(text); !command.empty())
      record_emitter.emit_command(command, "", "");
  }

  void on_message(json::Value message, RecordEmitter& record_emitter, Emitter& out) {
    const std::string_view role = message["role"].get_text();
    const bool is_hidden_message = is_hidden(message);
    if (role == "assistant") record_emitter.set_model(message["modelId"].get_text());
    if (is_hidden_message) on_hidden_message(message, record_emitter, out);
    std::string pending_text;
    if (!is_hidden_message) add_text(pending_text, message["content"].get_text(), role);
    for (const json::Value block : message["content"].get_items()) {
      const std::string_view type = block["type"].get_text();
      if (is_hidden_message && !type.starts_with("tool_")) continue;
      if (type == "text") {
        add_text(pending_text, block["text"].get_text(), role);
        continue;
      }
      // An image does not split a prompt.
      if (type != "image") emit_text(pending_text, role, record_emitter);
      on_block(block, type, record_emitter, out);
    }
    emit_text(pending_text, role, record_emitter);
  }

  // Strips leading `<system-reminder>` elements, which older versions embed in the prompt.
  static void add_text(std::string& pending_text, std::string_view text, std::string_view role) {
    while (role == "user" && starts_with_element(text, kReminderTag)) take_element(text, kReminderTag);
    append_line(pending_text, text);
  }

  void emit_text(std::string& pending_text, std::string_view role, RecordEmitter& record_emitter) {
    if (pending_text.empty()) return;
    if (is_interruption(pending_text)) {
      record_emitter.emit_meta("interrupted").set_text(pending_text);
      last_event_ = LastEvent::interruption;
    } else if (role == "user") {
      emit_user_message(pending_text, record_emitter);
      last_event_ = LastEvent::other;
    } else if (role == "assistant") {
      record_emitter.emit_assistant_text(pending_text);
      last_event_ = LastEvent::reply;
    } else {
      record_emitter.emit_meta("message").set_text(pending_text).add_extra("role", role);
    }
    pending_text.clear();
  }

  void on_block(json::Value block, std::string_view type, RecordEmitter& record_emitter, Emitter& out) {
    if (type.starts_with("tool_")) last_event_ = LastEvent::other;
    if (type == "thinking") {
      record_emitter.emit_thinking(block["thinking"].get_text());
    } else if (type == "tool_use") {
      pending_calls_.add_call(block["id"].get_text(), block["name"].get_text());
      record_emitter.emit_tool_call(block["id"].get_text(), block["name"].get_text(), block["input"]);
    } else if (type == "tool_result") {
      const std::string_view call_id = block["tool_use_id"].get_text();
      record_emitter
          .emit_tool_result(call_id, pending_calls_.take_tool_name(call_id),
                            get_content_text(block["content"], out.get_scratch_buffer()))
          .set_failed(block["is_error"].is_true());
    } else {
      if (!is_one_of(type, {"image", "document", "redacted_thinking"}))
        out.count_unknown_type(concat({"message/", type}));
      record_emitter.emit_meta("block")
          .set_text(type == "image" ? kImagePlaceholder : "")
          .add_extra("droid_block", type);
    }
  }

  enum class LastEvent { other, reply, interruption };

  const std::string path_;
  LastEvent last_event_ = LastEvent::other;
  bool has_session_attributes_ = false;
  PendingToolCalls pending_calls_;
};

// Reads prefixes of increasing size, to avoid loading a long transcript.
json::Value read_first_record(const File& file, json::Parser& parser) {
  for (std::size_t size = 1 << 10;; size *= 8) {
    const std::string prefix = file.read_at(0, size);
    if (prefix.contains('\n') || prefix.size() < size || size > kMaxLineBytes / 8) {
      std::string_view lines = prefix;
      return parser.parse(take_line(lines));
    }
  }
}

// Reads suffixes of increasing size, to avoid loading a long transcript.
std::optional<Millis> find_latest_time(const File& file, json::Parser& parser) {
  const std::uint64_t file_size = file.get_status().size;
  for (std::uint64_t size = 8 << 10; size <= kMaxLineBytes; size *= 8) {
    const std::string tail = file.read_at(file_size - std::min(size, file_size), std::min(size, file_size));
    for (auto lines = split(tail, '\n'); !lines.empty(); lines.pop_back()) {
      if (const auto time = parser.parse(lines.back())["timestamp"].get_time()) return time;
    }
    if (size >= file_size) break;
  }
  return std::nullopt;
}

class DroidSettingsParser final : public RecordParser {
 public:
  explicit DroidSettingsParser(std::string_view path)
      : transcript_path_(concat({path.substr(0, path.size() - kSettingsSuffix.size()), ".jsonl"})) {}

  // The usage takes its session from the transcript's header, and its time from the latest record.
  bool prepare_pass(bool can_wait, Emitter& out) override {
    json::Parser parser;
    const auto file = File::open_if_present(transcript_path_);
    const json::Value header = file ? read_first_record(*file, parser) : json::Value();
    apply_session_attributes(transcript_path_, header, out);
    calling_session_ = header["callingSessionId"].get_text();
    time_ = file ? find_latest_time(*file, parser) : std::nullopt;
    return time_ || !can_wait;
  }

  void on_record(json::Value settings, Emitter& out) override {
    const json::Value total = settings["tokenUsage"];
    const Usage usage{.input = parse_token_count(total["inputTokens"]),
                      .cache_creation = parse_token_count(total["cacheCreationTokens"]),
                      .cache_read = parse_token_count(total["cacheReadTokens"]),
                      .output = parse_token_count(total["outputTokens"]),
                      .reasoning = parse_token_count(total["thinkingTokens"])};
    const std::optional<Millis> first_request_time = settings["providerLockTimestamp"].get_time();
    if (usage == Usage{} && (total || !first_request_time)) return;
    out.set_time(time_ ? time_ : first_request_time);
    const Key id = out.make_id(out.session, "settings").derive(usage.get_tokens_in()).derive(usage.output);
    (total ? out.emit_usage("settings", id, out.session, usage) : out.emit_meta("settings", id))
        .set_model(settings["model"].get_text())
        .add_extra("provider",
                   get_non_empty(settings["apiProviderLock"].get_text(), settings["providerLock"].get_text()))
        .add_extra("parent_session_id", calling_session_);
  }

 private:
  const std::string transcript_path_;
  std::string calling_session_;
  std::optional<Millis> time_;
};

std::vector<std::string> get_roots(const HomeEnvironment& home) {
  return {to_absolute_path(join_path(home.get_directory("FACTORY_HOME_OVERRIDE", "."), ".factory/sessions"))};
}

bool should_descend(std::string_view relative_path) { return get_path_depth(relative_path) == 1; }

std::string resolve_source_path(const HomeEnvironment& /*home*/, const std::string& path,
                                std::string_view relative_path) {
  return get_path_depth(relative_path) <= 2 &&
                 (relative_path.ends_with(".jsonl") || relative_path.ends_with(kSettingsSuffix))
             ? path
             : "";
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& /*out*/) {
  if (path.ends_with(kSettingsSuffix))
    return make_document_reader(path, std::make_unique<DroidSettingsParser>(path));
  return make_line_reader(path, std::make_unique<DroidTranscriptParser>(path));
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"Read", ToolClass::read, {.path = "file_path"}},
    {"Create", ToolClass::write, {.path = "file_path", .content = "content"}},
    {"Edit", ToolClass::edit, {.path = "file_path", .old_text = "old_str", .new_text = "new_str"}},
    {"Execute", ToolClass::shell, {.command = "command"}},
    {"Task", ToolClass::delegate},
});

}  // namespace

extern const Adapter kDroid{.runtime = "droid",
                            .colour = {"#d85a7f", "#e5789a"},
                            .resume_command_prefix = "droid --resume ",
                            .tools = kTools,
                            .get_roots = get_roots,
                            .should_descend = should_descend,
                            .resolve_source_path = resolve_source_path,
                            .open_reader = open_reader};

}  // namespace tl::adapters::droid
