#include "frontends/cli/manual.hpp"

#include "base/format.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "frontends/cli/help.hpp"

namespace tl::cli {
namespace {

// Without escaping, roff renders some ASCII punctuation as typographic characters, which cannot be pasted
// into a shell.
std::string escape_roff(std::string_view text) {
  std::string out = text.starts_with('.') ? "\\&" : "";
  while (!text.empty()) {
    switch (const char32_t code_point = take_character(text)) {
      case '\\': out += "\\e"; break;
      case '-': out += "\\-"; break;
      case '\'': out += "\\(aq"; break;
      case '`': out += "\\(ga"; break;
      case '~': out += "\\(ti"; break;
      case '^': out += "\\(ha"; break;
      default:
        out += code_point < 0x80 ? std::string(1, static_cast<char>(code_point))
                                 : tl::format("\\[u{:04X}]", static_cast<unsigned>(code_point));
    }
  }
  return out;
}

std::string format_roff_heading(std::string_view name, std::string_view values) {
  return concat(
      {".TP\n\\fB", escape_roff(name), values.empty() ? "" : " \\fI", escape_roff(values), "\\fR\n"});
}

std::string format_command_entry(const Command& command) {
  std::string text =
      concat({format_roff_heading(command.name, command.operands), escape_roff(command.summary), ".\n"});
  for (std::string_view details = command.details; !details.empty();) {
    const std::string_view line = take_line(details);
    text += line.empty() ? ".IP\n" : escape_roff(line) + '\n';
  }
  if (command.options.empty()) return text;
  text += ".RS\n";
  for (const Option& option : command.options) {
    text += concat({format_roff_heading(concat({"--", option.name}), option.value_name),
                    escape_roff(option.help), "\n"});
  }
  return text + ".RE\n";
}

}  // namespace

std::string generate_manual_page() {
  std::string commands;
  for (const CommandGroup& group : get_command_table()) {
    commands += concat({".SS ", escape_roff(group.title), "\n"});
    for (const Command& command : group.commands) commands += format_command_entry(command);
  }
  return replace_all(replace_all(find_resource("data/manual.roff").value(), "@VERSION@", get_version()),
                     "@COMMANDS@\n", commands);
}

}  // namespace tl::cli
