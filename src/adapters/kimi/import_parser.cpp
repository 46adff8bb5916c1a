#include "adapters/kimi/import_parser.hpp"

#include "adapters/common/content.hpp"
#include "adapters/common/record_emitter.hpp"
#include "base/text.hpp"

namespace tl::adapters::kimi {

ImportParser::ImportParser(json::Value custom) {
  const std::string_view client = custom["imported_from"].get_text();
  const std::string_view runtime = client == "claude-code" ? "claude" : client;
  const std::string_view session = custom["imported_source_id"].get_text();
  if (!session.empty()) parent_session_ = ParentSession{std::string(runtime), std::string(session)};
}

void ImportParser::on_message(json::Value message, Emitter& out) {
  // An import has the time of the parent session's last change, so the marker's time bounds the inherited
  // history.
  if (parent_session_ && message_count_ == 0)
    emit_import_marker(out, parent_session_->runtime, parent_session_->session);
  const std::string text(get_content_text(message["content"], out.get_scratch_buffer()));
  if (starts_with_element(text, "system") && text.contains("<imported_conversation>")) {
    on_transcript(text, out);
  } else {
    emit_text(message["role"].get_text(), text, out);
  }
}

// `text` contains the entire conversation, with each tag on a separate line.
void ImportParser::on_transcript(std::string_view text, Emitter& out) {
  constexpr std::string_view kTurnTagPrefix = "<turn index=\"";
  bool has_omitted_turns = get_element_text(text, "session_info").contains("earlier turns are only in");
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.starts_with(kTurnTagPrefix) && std::exchange(has_omitted_turns, false)) {
      const std::string_view index = line.substr(kTurnTagPrefix.size());
      prompt_count_ = std::clamp<std::int64_t>(parse_integer(index.substr(0, index.find('"'))).value_or(1), 1,
                                               INT32_MAX) -
                      1;
    } else if (is_one_of(line, {"<user>", "<assistant>", "<source_summary>"})) {
      const std::string_view content = text.substr(0, text.find(concat({"\n</", line.substr(1), "\n"})));
      emit_text(line.substr(1, line.size() - 2), content, out);
      text.remove_prefix(content.size());
    }
  }
}

void ImportParser::emit_text(std::string_view role, std::string_view text, Emitter& out) {
  prompt_count_ += role == "user" ? 1 : 0;
  out.copied_from = parent_session_;
  if (out.copied_from) out.copied_from->prompt_count = std::max<std::int64_t>(prompt_count_, 1);
  // A fork of the session has the same time and messages, and so gets the same ids.
  RecordEmitter record_emitter(out, out.make_id(role, "import")
                                        .derive(out.get_time().value_or(0))
                                        .derive(message_count_++)
                                        .derive(hash_text_shape(text)));
  if (role == "user") {
    record_emitter.emit_prompt(text);
  } else if (role == "assistant") {
    record_emitter.emit_assistant_text(text);
  } else if (role == "source_summary") {
    record_emitter.emit_meta("compaction").set_text(text);
  } else if (role != "system") {
    record_emitter.emit_injected(text);
  }
  out.copied_from.reset();
}

}  // namespace tl::adapters::kimi
