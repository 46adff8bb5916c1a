#include "adapters/common/parts.hpp"

#include "adapters/common/content.hpp"
#include "base/text.hpp"

namespace tl::adapters {

std::string_view get_part_text(json::Value part) {
  if (part.is_string()) return part.get_text();
  if (const json::Value text = part["text"]) return text.get_text();
  const json::Value media = part["inlineData"] ? part["inlineData"] : part["fileData"];
  return media["mimeType"].get_text().starts_with("image/") ? kImagePlaceholder : std::string_view();
}

std::string_view join_parts_text(json::Value content, std::string& buffer) {
  buffer.clear();
  for_each_part(content, [&](json::Value part) {
    const json::Value function_response = part["functionResponse"];
    const json::Value response = function_response["response"];
    const json::Value result = response["error"] ? response["error"] : response["output"];
    if (result.is_string()) {
      append_line(buffer, result.get_text());
    } else if (response.size() > 0) {
      append_line(buffer, response.serialize());
    }
    for (const json::Value attachment : function_response["parts"].get_items())
      append_line(buffer, get_part_text(attachment));
    if (!function_response) append_line(buffer, get_part_text(part));
  });
  return buffer;
}

bool has_shell_failure(std::string_view output) {
  constexpr std::string_view kLabel = "\nExit Code: ";
  const std::size_t label_offset = output.rfind(kLabel);
  return label_offset != std::string_view::npos &&
         output.substr(label_offset + kLabel.size(), 1).find_first_of("123456789") == 0;
}

void emit_user_text(std::string_view text, RecordEmitter& record_emitter) {
  if (starts_with_any(text, {"I ran the following shell command:\n```", "System: Please continue.",
                             "System: Potential loop detected."})) {
    return record_emitter.emit_injected(text);
  }
  const std::size_t files_offset = text.find("\n--- Content from referenced files ---");
  if (files_offset == std::string_view::npos) return record_emitter.emit_prompt(text);
  record_emitter.emit_prompt(trim(text.substr(0, files_offset)));
  record_emitter.emit_injected(text.substr(files_offset + 1));
}

}  // namespace tl::adapters
