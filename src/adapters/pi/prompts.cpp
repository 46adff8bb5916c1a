#include "adapters/pi/prompts.hpp"

#include "adapters/common/content.hpp"
#include "base/text.hpp"

namespace tl::adapters::pi {
namespace {

struct NamedElement {
  std::string_view name;
  std::string_view text;  // Includes the tags.
};

// Removes the `<tag name="...">` element that `text` starts with. Its content is not escaped, so it ends with
// the first closing tag that ends a line.
std::optional<NamedElement> take_named_element(std::string_view& text, std::string_view tag) {
  if (!text.starts_with('<')) return std::nullopt;
  const std::string opening_tag = concat({"<", tag, " name=\""});
  if (!text.starts_with(opening_tag)) return std::nullopt;
  const std::string closing_tag = concat({"</", tag, ">"});
  std::size_t end = text.find(concat({closing_tag, "\n"}));
  if (end == std::string_view::npos && text.ends_with(closing_tag)) end = text.size() - closing_tag.size();
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view name = text.substr(opening_tag.size());
  const NamedElement element{name.substr(0, name.find('"')), text.substr(0, end + closing_tag.size())};
  text = trim(text.substr(element.text.size()));
  return element;
}

}  // namespace

void emit_prompt_or_skill(std::string_view text, RecordEmitter& record_emitter) {
  if (const auto skill = take_named_element(text, "skill"))
    return record_emitter.emit_command(concat({"skill:", skill->name}), text, skill->text);
  std::string references;
  while (const auto file = take_named_element(text, "file")) {
    record_emitter.emit_injected(file->text);
    references += concat({"@", file->name, " "});
  }
  record_emitter.emit_prompt(get_non_empty(text, trim(references)));
}

bool emit_custom_prompt(json::Value message, std::string_view text, RecordEmitter& record_emitter) {
  // A skill that the client loads by itself is hidden, or attributed to the agent.
  const bool is_hidden = message["display"] && !message["display"].is_true();
  if (is_hidden || !is_one_of(message["attribution"].get_text(), {"", "user"})) return false;
  const std::string_view type = message["customType"].get_text();
  const json::Value details = message["details"];
  if (type == "collab-prompt") {
    record_emitter.emit_prompt(text);
  } else if (type != "skill-prompt" || !details["name"]) {
    return false;
  } else if (details["prompt"].get_text().empty()) {
    record_emitter.emit_command(concat({"skill:", details["name"].get_text()}), details["args"].get_text(),
                                text);
  } else {
    record_emitter.emit_injected(text);
    record_emitter.emit_prompt(details["prompt"].get_text());
  }
  return true;
}

}  // namespace tl::adapters::pi
