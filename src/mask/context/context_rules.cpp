#include "mask/context/context_rules.hpp"

#include "mask/context/command_output.hpp"
#include "mask/context/reply.hpp"

namespace tl::mask {

void apply_context_rules(std::string_view text, const TextContext& context, SecretFindings& findings) {
  if (context.role == TextContext::Role::none) return;
  std::size_t offset = text.find(context.start_delimiter);
  if (offset == std::string_view::npos) return;
  offset += context.start_delimiter.size();
  text.remove_prefix(offset);
  if (!context.end_delimiter.empty()) text = text.substr(0, text.find(context.end_delimiter));

  const std::size_t previous_count = findings.size();
  switch (context.role) {
    case TextContext::Role::none: break;
    case TextContext::Role::command_output:
      find_command_output_secrets(context.subject, text, findings);
      break;
    case TextContext::Role::file_content: find_file_content_secrets(context.subject, text, findings); break;
    case TextContext::Role::tool_output:
      find_tool_output_secrets(context.subject, text, findings);
      find_answer_tool_secrets(context.subject, text, findings);
      break;
    case TextContext::Role::terminal_input:
      find_terminal_input_secrets(context.subject, text, findings);
      break;
    case TextContext::Role::reply: find_reply_secrets(context.subject, text, findings); break;
  }
  for (SecretFinding& finding : std::span(findings).subspan(previous_count)) {
    finding.begin += offset;
    finding.end += offset;
  }
}

}  // namespace tl::mask
