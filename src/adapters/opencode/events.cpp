#include "adapters/opencode/events.hpp"

#include "adapters/common/content.hpp"
#include "adapters/common/record_emitter.hpp"
#include "base/text.hpp"

namespace tl::adapters::opencode {
namespace {

json::Value select_present(json::Value preferred, json::Value fallback) {
  return preferred ? preferred : fallback;
}

bool is_image(json::Value file) { return file["mime"].get_text().starts_with("image/"); }

// `output` excludes reasoning, except in early versions. `total`, if present, distinguishes the two cases.
Usage parse_usage(json::Value counts) {
  Usage usage{.input = parse_token_count(counts["input"]),
              .cache_creation = parse_token_count(counts["cache"]["write"]),
              .cache_read = parse_token_count(counts["cache"]["read"]),
              .reasoning = parse_token_count(counts["reasoning"])};
  const std::int64_t output = parse_token_count(counts["output"]);
  const bool is_reasoning_included = parse_token_count(counts["total"]) == usage.get_tokens_in() + output;
  usage.output = is_reasoning_included ? output : output + usage.reasoning;
  return usage;
}

// Emits the events for the current state of one message.
class MessageEmitter {
 public:
  MessageEmitter(const MessageRow& message, Key id, json::Value data, EmissionScope scope,
                 json::Parser& parser, Emitter& out)
      : message_(message),
        data_(data),
        should_emit_all_parts_(scope == EmissionScope::all_parts),
        parser_(parser),
        out_(out),
        id_(id) {}

  void emit_prompt() {
    std::string typed_text(data_["text"].get_text());
    bool has_text = !typed_text.empty();
    std::size_t image_count = 0;
    for (const json::Value file : data_["files"].get_items()) image_count += is_image(file) ? 1 : 0;
    for_each_part([&](json::Value part, Key id) {
      const std::string_view type = part["type"].get_text();
      if (type == "text" && !part["synthetic"].is_true() && !part["ignored"].is_true()) {
        append_line(typed_text, part["text"].get_text());
        has_text = true;
      } else if (type == "text" || type == "subtask") {
        RecordEmitter(out_, id).emit_injected(select_present(part["text"], part["prompt"]).get_text());
      }
      // A command that runs as a sub-agent is recorded only as a `subtask` part.
      if (type == "subtask" && part["command"] && !std::exchange(has_text, true))
        typed_text = concat({"/", part["command"].get_text()});
      image_count += is_image(part) ? 1 : 0;
      return true;
    });
    if (!has_text && !should_emit_all_parts_) return;
    RecordEmitter record_emitter(out_, id_.derive(hash_text_shape(typed_text)));
    for (; image_count > 0; --image_count) append_line(typed_text, kImagePlaceholder);
    record_emitter.emit_prompt(typed_text);
  }

  void emit_response() {
    for_each_part([&](json::Value part, Key id) { return on_part(part, id); });
    if (!should_emit_all_parts_) return;
    out_.set_time(data_["time"]["completed"]);
    if (const json::Value error = data_["error"]) {
      const bool is_aborted =
          error["name"].get_text() == "MessageAbortedError" || error["type"].get_text() == "aborted";
      RecordEmitter(out_, id_)
          .set_model(get_model())
          .emit_meta(is_aborted ? "interrupted" : "error")
          .set_text(select_present(error["message"], error["data"]["message"]).get_text());
    } else if (const std::string_view kind = get_ending_kind(); !kind.empty()) {
      RecordEmitter(out_, id_).set_model(get_model()).emit_meta(kind);
    }
    RecordEmitter(out_, id_).set_model(get_model()).set_usage(parse_usage(data_["tokens"])).finish();
  }

  void emit_other_message(std::string_view type) {
    if (!should_emit_all_parts_) return;
    RecordEmitter record_emitter(out_, id_);
    if (is_one_of(type, {"synthetic", "skill"})) {
      record_emitter.emit_injected(data_["text"].get_text());
    } else if (type == "shell") {
      std::string text(data_["command"].get_text());
      append_line(text, select_present(data_["output"]["output"], data_["output"]).get_text());
      record_emitter.emit_meta(type).set_text(text);
    } else if (type == "compaction") {
      record_emitter.set_model(get_model())
          .set_usage(parse_usage(data_["tokens"]))
          .emit_meta(type)
          .set_text(data_["summary"].get_text());
    } else if (const std::string_view outcome = data_["outcome"].get_text();
               type == "idle" && is_one_of(outcome, {"interrupted", "failed"}) && !message_.follows_error) {
      record_emitter.emit_meta(outcome == "failed" ? "error" : "interrupted");
    } else if (is_one_of(type, {"system", "idle"}) || type.ends_with("-switched")) {
      record_emitter.emit_meta(type);
    } else {
      out_.count_unknown_type(type);
    }
  }

 private:
  [[nodiscard]] std::string_view get_model() const {
    return select_present(data_["modelID"], data_["model"]["id"]).get_text();
  }

  // Returns the `meta` kind for a response that ends its turn without an error or text, or else an empty
  // string.
  [[nodiscard]] std::string_view get_ending_kind() const {
    if (!data_["time"]["completed"]) return {};
    if (is_rejected_) return "interrupted";
    // Version 1 records a shell command that the user ran with `!` as a response with zero usage.
    const bool is_user_shell = last_part_ == LastPart::tool && !data_["finish"] && data_["tokens"] &&
                               parse_usage(data_["tokens"]) == Usage{};
    return is_user_shell || (data_["finish"].get_text() == "stop" && last_part_ == LastPart::none)
               ? "completed"
               : "";
  }

  // Stops when `visit` returns false. Part ids count only the part types that both schema versions store.
  template <class Visitor>
  void for_each_part(Visitor visit) {
    std::uint64_t part_count = 0;
    const auto visit_part = [&](json::Value part) {
      if (is_one_of(part["type"].get_text(), {"text", "reasoning", "tool", "subtask"})) ++part_count;
      return visit(part, Key::from_parts({"part"}, part_count).derive(id_.high).derive(id_.low));
    };
    for (const json::Value part : data_["content"].get_items()) {
      if (!visit_part(part)) return;
    }
    if (part_count > 0) return;
    for (const std::string& row : message_.parts) {
      const json::Value part = parser_.parse(row);
      if (!part.is_object()) {
        ++out_.problems.malformed_count;
      } else if (!visit_part(part)) {
        return;
      }
    }
  }

  bool on_part(json::Value part, Key id) {
    const std::string_view type = part["type"].get_text();
    if (type == "tool") return on_tool(part, id);
    if (type != "text" && type != "reasoning") {
      if (!is_one_of(type, {"step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry",
                            "compaction"}))
        out_.count_unknown_type(concat({"part/", type}));
      return true;
    }
    const json::Value time = part["time"];
    if (!should_emit_all_parts_ && !time["end"] && !time["completed"] && !data_["time"]["streamed"])
      return false;
    out_.set_time(select_present(time["start"], time["created"]));
    // The id includes the text's shape, so a part that completes after its timeout is stored as a new event.
    const std::string_view text = part["text"].get_text();
    RecordEmitter record_emitter(out_, id.derive(hash_text_shape(trim(text))));
    record_emitter.set_model(get_model());
    if (type == "text" && !trim(text).empty()) last_part_ = LastPart::text;
    if (type == "reasoning") {
      record_emitter.emit_thinking(text);
    } else if (data_["summary"].is_true() || part["synthetic"].is_true()) {
      record_emitter.emit_meta(part["synthetic"].is_true() ? "synthetic" : "compaction").set_text(text);
    } else {
      record_emitter.emit_assistant_text(text);
    }
    return true;
  }

  bool on_tool(json::Value part, Key id) {
    last_part_ = LastPart::tool;
    const json::Value state = part["state"];
    const std::string_view status = state["status"].get_text();
    if (!should_emit_all_parts_ && is_one_of(status, {"pending", "streaming"})) return false;
    const json::Value time = select_present(state["time"], part["time"]);
    const std::string_view call_id = select_present(part["callID"], part["id"]).get_text();
    const std::string_view tool = select_present(part["tool"], part["name"]).get_text();
    out_.set_time(select_present(time["start"], time["created"]));
    RecordEmitter(out_, id).set_model(get_model()).emit_tool_call(call_id, tool, state["input"]);
    if (!is_one_of(status, {"completed", "error"})) return should_emit_all_parts_;

    std::string buffer;
    const json::Value error = select_present(state["error"]["message"], state["error"]);
    const std::string_view text =
        get_content_text(select_present(error, select_present(state["output"], state["content"])), buffer);
    is_rejected_ =
        is_rejected_ ||
        (status == "error" && is_one_of(text, {"The user rejected permission to use this specific tool call.",
                                               "The user dismissed this question"}));
    out_.set_time(select_present(time["end"], time["completed"]));
    RecordEmitter(out_, id)
        .emit_tool_result(call_id, tool, text)
        .set_failed(status == "error" || state["metadata"]["exit"].get_integer() != 0);
    return true;
  }

  enum class LastPart { none, text, tool };

  const MessageRow& message_;
  const json::Value data_;
  const bool should_emit_all_parts_;
  json::Parser& parser_;
  Emitter& out_;
  const Key id_;
  LastPart last_part_ = LastPart::none;
  bool is_rejected_ = false;  // The user rejected a tool call, which ends the turn.
};

}  // namespace

std::string_view get_message_type(const MessageRow& message, json::Value data) {
  return get_non_empty(message.type, data["role"].get_text());
}

bool is_complete(const MessageRow& message, json::Value data) {
  const std::string_view type = get_message_type(message, data);
  if (type == "assistant") return static_cast<bool>(data["time"]["completed"]);
  return type == "user" ? message.schema_version == SchemaVersion::v2
                        : data["status"].get_text() != "running";
}

void emit_message(const MessageRow& message, Key id, json::Value data, EmissionScope scope,
                  json::Parser& parser, Emitter& out) {
  const std::string_view type = get_message_type(message, data);
  out.set_time(std::clamp<Millis>(message.creation_time, 0, kMaxTime));
  MessageEmitter message_emitter(message, id, data, scope, parser, out);
  if (type == "user") {
    message_emitter.emit_prompt();
  } else if (type == "assistant") {
    message_emitter.emit_response();
  } else {
    message_emitter.emit_other_message(type);
  }
}

}  // namespace tl::adapters::opencode
