#include "frontends/cli/command.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "frontends/arguments.hpp"
#include "storage/identity.hpp"

namespace tl::cli {
namespace {

// SQL may begin with a `--` comment, and a search phrase with a flag. Unlike an option, both contain
// whitespace before any `=`.
bool has_option_name(std::string_view argument) {
  return argument.substr(0, argument.find('=')).find_first_of(" \t\r\n") == std::string_view::npos;
}

bool is_option(std::string_view argument) { return argument.starts_with("--") && has_option_name(argument); }

// No command accepts short options; they are detected in order to be rejected. `-` and negative numbers are
// operands.
bool is_short_option(std::string_view argument) {
  return argument.size() > 1 && argument[0] == '-' &&
         std::isalpha(static_cast<unsigned char>(argument[1])) != 0 && has_option_name(argument);
}

[[noreturn]] void reject_option(const Command& command, std::string_view flag) {
  std::vector<std::string_view> option_names{kDataDirOption.name, kNoSyncOption.name};
  std::ranges::transform(command.options, std::back_inserter(option_names), &Option::name);
  const std::string_view name = flag.substr(flag.starts_with("--") ? 2 : 1);
  const std::string_view closest_match = name.size() > 2 ? find_closest_match(name, option_names) : "";
  const std::string_view operand_hint =
      command.operands.contains("...") ? "; put -- before text that starts with a dash" : "";
  throw Error(tl::format(
      "unknown option {} for {}{}", flag, command.name,
      closest_match.empty() ? std::string(operand_hint) : concat({"; did you mean --", closest_match, "?"})));
}

const Option& find_option(const Command& command, std::string_view flag) {
  const auto match = std::ranges::find(command.options, flag.substr(2), &Option::name);
  if (match == command.options.end()) reject_option(command, flag);
  return *match;
}

}  // namespace

Invocation::Invocation(const Command& command, std::span<const std::string> arguments,
                       std::optional<std::string> data_dir, SyncMode sync)
    : data_dir_(std::move(data_dir)), sync_(sync) {
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (*argument == "--") {
      operands_.insert(operands_.end(), argument + 1, arguments.end());
      break;
    }
    if (is_short_option(*argument)) reject_option(command, *argument);
    if (!is_option(*argument)) {
      operands_.push_back(*argument);
      continue;
    }
    const std::size_t equals_position = argument->find('=');
    const Option& option = find_option(command, std::string_view(*argument).substr(0, equals_position));
    if (!option.is_repeatable && has_option(option.name))
      throw Error(tl::format("--{} is given twice", option.name));
    if (equals_position != std::string::npos) {
      if (option.value_name.empty()) throw Error(tl::format("--{} takes no value", option.name));
      parsed_options_.push_back({option.name, argument->substr(equals_position + 1)});
    } else if (option.value_name.empty()) {
      parsed_options_.push_back({option.name, ""});
    } else {
      ++argument;
      if (argument == arguments.end() || is_option(*argument))
        throw Error(tl::format("--{} needs a value", option.name));
      parsed_options_.push_back({option.name, *argument});
    }
  }
  check_operands(command);
}

void Invocation::check_operands(const Command& command) const {
  const auto operand_names =
      command.operands.empty() ? std::vector<std::string_view>() : split(command.operands, ' ');
  if (operands_.size() < operand_names.size() && !operand_names[operands_.size()].starts_with('[')) {
    throw Error(tl::format("{0} needs {1}; see 'transcript-lake help {0}'", command.name,
                           operand_names[operands_.size()]));
  }
  if (operands_.size() > operand_names.size() && !command.operands.contains("...")) {
    throw Error(tl::format("unexpected argument '{}' for {}", operands_[operand_names.size()], command.name));
  }
}

std::optional<std::string> Invocation::get_value(std::string_view option) const {
  const auto match = std::ranges::find(parsed_options_, option, &ParsedOption::name);
  return match != parsed_options_.end() ? std::optional(match->value) : std::nullopt;
}

std::vector<std::string> Invocation::get_values(std::string_view option) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : parsed_options_) {
    if (name == option) values.push_back(value);
  }
  return values;
}

std::string Invocation::get_required_value(std::string_view option) const {
  std::string text = get_value(option).value_or("");
  if (trim(text).empty()) throw Error(tl::format("--{} is required", option));
  return text;
}

std::int64_t Invocation::get_integer(std::string_view option, std::int64_t default_value,
                                     std::int64_t min_value, std::int64_t max_value) const {
  const auto text = get_value(option);
  return text ? frontends::parse_integer_argument(concat({"--", option}), *text, min_value, max_value)
              : default_value;
}

std::string Invocation::get_choice(std::string_view option, std::span<const std::string_view> choices) const {
  const auto text = get_value(option);
  if (!text || std::ranges::contains(choices, *text)) return text.value_or("");
  const std::vector<std::string> names(choices.begin(), choices.end());
  throw Error(tl::format("unknown {} '{}' (--{} takes {}){}", option, *text, option, join(names, ", "),
                         format_suggestion(*text, choices)));
}

storage::Layout Invocation::get_layout() const {
  std::string root = data_dir_.value_or(get_env("LAKE_DATA"));
  if (root.empty()) root = "~/.transcript-lake";
  if (root.starts_with("~/")) {  // A path from an MCP client's settings is not expanded by a shell.
    const std::string home = get_env("HOME");
    if (home.empty()) throw Error("HOME is not set; specify the data directory with --data-dir or LAKE_DATA");
    root = join_path(home, root.substr(2));
  }
  storage::Layout layout(to_absolute_path(root));
  storage::require_supported_format(layout);
  return layout;
}

std::string format_suggestion(std::string_view input, std::span<const std::string_view> candidates) {
  const std::string_view closest_match = find_closest_match(input, candidates);
  return closest_match.empty() ? "" : tl::format("; did you mean '{}'?", closest_match);
}

}  // namespace tl::cli
