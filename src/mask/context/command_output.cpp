#include "mask/context/command_output.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/shell/filters.hpp"
#include "mask/shell/output_matcher.hpp"
#include "mask/shell/prediction.hpp"
#include "mask/shell/prefilter.hpp"
#include "mask/shell/programs.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

struct ToolArgument {
  std::string_view key;
  std::string value;
};

/// Returns the string properties in JSON or JavaScript `text`, at any depth.
std::vector<ToolArgument> parse_tool_arguments(std::string_view text) {
  constexpr std::size_t kMaxArgumentCount = 16;
  std::vector<ToolArgument> arguments;
  for (std::size_t i = 0;
       (i = text.find(':', i)) != std::string_view::npos && arguments.size() < kMaxArgumentCount;) {
    const std::size_t key_end = kQuote.skip_back(text, i, 1);
    i = kBlank.skip(text, i + 1);
    const char quote = get_char(text, i);
    if (!kQuote(quote)) continue;
    ToolArgument& argument =
        arguments.emplace_back(slice(text, kIdentifierChars.skip_back(text, key_end), key_end));
    for (++i; i < text.size() && text[i] != quote; ++i) {
      const bool is_escape = text[i] == '\\';
      const char c = get_char(text, i += is_escape ? 1 : 0);
      argument.value += is_escape && c == 'n' ? '\n' : c;
    }
  }
  return arguments;
}

shell::OutputItems predict_tool_output(std::string_view tool, std::string_view argument_text) {
  constexpr static WordSet kReadingToolWords("read view cat");
  constexpr static WordSet kNameKeys(
      "name key field variable path reference secret secret_name secretId item");
  std::string commands;
  // The function in `mcp__SERVER__FUNCTION` and the names in its arguments read as a command line.
  const std::size_t server_end = tool.rfind("__");
  std::vector<std::string> words{
      std::string(tool.substr(server_end == std::string_view::npos ? 0 : server_end + 2))};
  const std::string_view program = tool.contains("vault") || tool.contains("password") ? "secrets" : "";
  for (const auto& [key, value] : parse_tool_arguments(argument_text)) {
    if (key == "cmd" || key == "command") commands += value + "\n";
    if (contains_ignore_case(key, "path") && contains_ignore_case(tool, "file") &&
        has_matching_word(tool, kReadingToolWords))
      return {shell::predict_file_content(value)};
    if (kNameKeys(key)) words.push_back(value);
  }
  if (!commands.empty()) return shell::predict_output(commands);
  return {shell::predict_program_output(program, words)};
}

}  // namespace

void find_command_output_secrets(std::string_view command, std::string_view output,
                                 SecretFindings& findings) {
  if (shell::can_print_secret(command, output))
    shell::find_predicted_secrets(shell::predict_output(command), command, output, findings);
}

void find_file_content_secrets(std::string_view path, std::string_view content, SecretFindings& findings) {
  if (shell::OutputItem item = shell::predict_file_content(path); item.is_secret())
    shell::find_predicted_secrets({std::move(item)}, path, content, findings);
}

void find_tool_output_secrets(std::string_view call, std::string_view output, SecretFindings& findings) {
  constexpr static WordSet kRelevantToolWords(
      "exec execute run shell command terminal process bash ssh read get show view cat fetch retrieve reveal "
      "generate create");
  const std::string_view tool = call.substr(0, call.find(' '));
  if (!has_matching_word(tool, kRelevantToolWords) || !shell::can_print_secret(call, output)) return;
  shell::find_predicted_secrets(predict_tool_output(tool, call.substr(tool.size())), call, output, findings);
}

}  // namespace tl::mask
