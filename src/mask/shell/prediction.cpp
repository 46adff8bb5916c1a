#include "mask/shell/prediction.hpp"

#include <map>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/shell/filters.hpp"
#include "mask/shell/invocation.hpp"
#include "mask/shell/parser.hpp"
#include "mask/shell/programs.hpp"
#include "mask/shell/scripts.hpp"
#include "mask/shell/secret_names.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

constexpr int kMaxNestingDepth = 4;
constexpr std::size_t kMaxItemCount = 64;
constexpr std::size_t kMaxWordCount = 48;
constexpr std::size_t kMaxPatternBytes = 400;

constexpr WordSet kReservedPrefixes("if then elif else do while until ! export local readonly declare");
/// Returns the argument after the first of `flags`, or an empty view.
std::string_view find_flag_value(CommandWords words, std::initializer_list<std::string_view> flags) {
  const auto flag =
      std::ranges::find_if(words, [&](std::string_view word) { return is_one_of(word, flags); });
  return words.end() - flag > 1 ? std::string_view(flag[1]) : std::string_view();
}

/// Returns the text that `printf` prints, with its expansions verbatim.
std::string apply_format(CommandWords arguments) {
  constexpr static CharSet kConversionModifiers = kDigit + "-.";
  std::string text;
  const std::string_view format = arguments[0];
  std::size_t argument_index = 1;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%' || argument_index == arguments.size()) {
      text += format[i];
      continue;
    }
    const bool has_precision = get_char(format, i + 1) == '.';
    text += has_precision ? "$_" : arguments[argument_index];
    ++argument_index;
    i = kConversionModifiers.skip(format, i + 1);
  }
  for (const std::string& argument : arguments.subspan(argument_index)) text += "\n" + argument;
  return text;
}

class OutputPredictor {
 public:
  OutputItems predict_commands(std::string_view text) {
    if (depth_ == kMaxNestingDepth) return {{}};
    ++depth_;
    OutputItems output;
    OutputItems piped_items;
    for (SimpleCommand& command : parse_commands(text)) {
      substitute_secret_paths(command.words);
      if (command.input_path.starts_with('(')) {
        piped_items = predict_commands(command.input_path);
      } else if (!command.input_path.empty()) {
        piped_items = {predict_file_content(command.input_path)};
      }
      OutputItems items = predict_command(command, std::exchange(piped_items, {}));
      if (command.is_redirected) continue;
      if (command.is_piped) {
        piped_items = std::move(items);
        continue;
      }
      for (OutputItem& item : items) {
        if (item.kind == OutputItem::Kind::text) item.sensitivity = NameSensitivity::none;
        if (output.size() < kMaxItemCount) output.push_back(std::move(item));
      }
    }
    --depth_;
    return output;
  }

 private:
  /// Tracks `for file in secrets/*` and `file=.token`, so that `cat $file` names the secret.
  void substitute_secret_paths(std::vector<std::string>& words) {
    if (words.size() > 3 && words[0] == "for") record_secret_path(words[1], words[3]);
    if (words.size() == 1 && is_assignment(words[0])) {
      const std::string_view word = words[0];
      record_secret_path(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
    }
    if (words.size() < 2 || !words.back().starts_with('$') || !is_filter(words[words.size() - 2])) return;
    if (const auto path = secret_paths_.find(words.back().substr(1)); path != secret_paths_.end())
      words.back() = path->second;
  }

  void record_secret_path(std::string_view variable, std::string_view path) {
    if (path.size() <= kMaxPatternBytes && classify_path(path) != NameSensitivity::none)
      secret_paths_.insert_or_assign(std::string(variable), path);
  }

  OutputItems predict_command(const SimpleCommand& command, OutputItems input) {
    CommandWords words(command.words.data(), std::min(command.words.size(), kMaxWordCount));
    for (; !words.empty() && (kReservedPrefixes(words[0]) || is_assignment(words[0]));
         words = words.subspan(1)) {
      if (is_assignment(words[0])) record_assignment(words[0]);
    }
    if (words.empty()) return command.words.empty() ? input : OutputItems();
    for (int i = 0; i < kMaxNestingDepth; ++i) {
      const CommandWords wrapped_command = find_wrapped_command(words);
      if (wrapped_command.empty()) break;
      if (wrapped_command.size() == 1) return predict_commands(wrapped_command[0]);
      words = wrapped_command;
    }
    const std::string_view program = get_program_name(words[0]);
    const CommandWords arguments = words.subspan(1);
    if (words[0].starts_with('[') && words[0].contains("]::")) return predict_script_output(join(words, " "));
    if (kSilentPrograms(program)) return {};
    if (kPrinters(program)) return predict_printer(program, arguments);
    if (arguments.empty() && words[0].starts_with('$')) return predict_text(words[0]);
    if (is_filter(program)) {
      if (command.input_text.starts_with('$')) input = predict_text(command.input_text);
      return predict_filter_output(program, arguments, std::move(input));
    }
    if (kShells(program)) {
      const auto script = std::ranges::find_if(arguments, [](std::string_view word) {
        return kWhitespace.matches_any(word) || has_any_at(word, 0, {"$", "["});
      });
      if (script != arguments.end()) return predict_commands(*script);
      if (!command.input_text.empty()) return predict_commands(command.input_text);
    }
    if (kInterpreters(program)) {
      for (const std::string_view argument : arguments) {
        if (argument.starts_with("--execute=")) return predict_script_output(argument);
      }
      const std::string_view script =
          get_non_empty(find_flag_value(arguments, {"-c", "-e", "-p", "-r", "-pe", "-le", "-ne", "-lne", "-E",
                                                    "--eval", "--print", "eval", "runner"}),
                        command.input_text);
      // In `ruby -r securerandom -e SCRIPT`, the first flag names a library.
      if (!script.empty())
        return predict_script_output(get_non_empty(find_flag_value(arguments, {"-e"}), script));
    }
    return {predict_other_program(program, arguments, input)};
  }

  static OutputItem predict_other_program(std::string_view program, CommandWords arguments,
                                          const OutputItems& input) {
    const std::string_view subcommand = arguments.empty() ? std::string_view() : arguments[0];
    if (kOneLinePrograms(program) || (program == "git" && subcommand == "rev-parse"))
      return {.kind = OutputItem::Kind::line, .has_ids = true};
    if (kListingPrograms(program) &&
        (program != "git" || (!has_word(arguments, "config") && subcommand != "credential")))
      return {.has_ids = true, .is_listing = true};
    if (program == "openssl" && subcommand == "base64" && !input.empty()) return input.front();
    if (kSqlClients(program)) {
      const auto query =
          std::ranges::find_last_if(arguments, [](std::string_view word) { return word.contains(' '); });
      return query.empty() ? OutputItem() : predict_query_output(query.front());
    }
    OutputItem item = predict_program_output(program, arguments);
    item.has_ids = item.has_ids || is_one_of(program, {"docker", "podman", "gh", "kubectl"});
    item.is_listing =
        is_one_of(subcommand, {"ps", "images"}) || has_word(arguments, "list") || has_word(arguments, "ls");
    return item;
  }

  OutputItems predict_printer(std::string_view program, CommandWords arguments) {
    while (!arguments.empty() && is_one_of(arguments[0], {"-n", "-e", "-E", "-ne", "-en", "-r", "--"}))
      arguments = arguments.subspan(1);
    if (program == "printenv") {
      OutputItems items(arguments.empty() ? 1 : 0);
      // A flag belongs to a wrapper, as in `heroku run printenv NAME -a APP`.
      for (std::size_t i = 0; i < arguments.size() && !arguments[i].starts_with('-'); ++i)
        items.push_back(predict_variable(arguments[i]));
      return items;
    }
    if (arguments.empty()) return {};
    const std::string text = program == "printf" ? apply_format(arguments) : join(arguments, " ");
    return predict_text(replace_all(text, "\\n", "\n"));
  }

  /// Returns one item for each secret expansion in `text`, and one for each line without any.
  OutputItems predict_text(std::string_view text) {
    OutputItems items;
    for (std::size_t position = 0; position < text.size() && items.size() < kMaxItemCount; ++position) {
      std::string pattern;
      OutputItems expansions;
      while (get_char(text, position) != '\n') {
        if (std::optional<OutputItem> expansion = read_expansion(text, position)) {
          expansions.push_back(std::move(*expansion));
          pattern += kTextWildcard;
        } else if (const char c = text[position++]; c != kTextWildcard && c != kSecretWildcard) {
          pattern += c;
        }
      }
      add_line_items(trim(pattern), expansions, items);
    }
    return items;
  }

  static void add_line_items(std::string_view pattern, OutputItems& expansions, OutputItems& items) {
    if (pattern.empty()) return;
    if (pattern.size() > kMaxPatternBytes) return items.push_back({.kind = OutputItem::Kind::line});
    if (pattern.size() == 1 && expansions.size() == 1) return items.push_back(std::move(expansions[0]));
    const std::size_t previous_count = items.size();
    std::size_t position = 0;
    for (OutputItem& expansion : expansions) {
      position = pattern.find(kTextWildcard, position) + 1;
      const std::string_view label = pattern.substr(0, kNotAlnum.skip_back(pattern, position - 1));
      if (!expansion.is_secret() ||
          (expansion.kind == OutputItem::Kind::generated && is_metadata_name(label)))
        continue;
      expansion.pattern = pattern;
      expansion.pattern[position - 1] = kSecretWildcard;
      items.push_back(std::move(expansion));
    }
    if (items.size() == previous_count)
      items.push_back({.kind = OutputItem::Kind::line, .pattern = std::string(pattern)});
  }

  /// If an expansion starts at `position`, predicts its value and advances `position` past it.
  std::optional<OutputItem> read_expansion(std::string_view text, std::size_t& position) {
    if (has_any_at(text, position, {"$(", "${", "`"})) {
      const std::size_t open_position = position + (text[position] == '$' ? 1 : 0);
      const std::size_t close_position = find_closing_bracket(text, open_position);
      const std::string_view content = slice(text, open_position + 1, close_position);
      position = close_position + 1;
      if (text[open_position] == '{') return predict_parameter(content);
      OutputItems items = predict_commands(content);
      const auto secret = std::ranges::find_if(items, &OutputItem::is_secret);
      if (secret == items.end()) return OutputItem{.kind = OutputItem::Kind::line, .has_ids = true};
      secret->pattern.clear();
      return std::move(*secret);
    }
    const char sigil = text[position];
    if (sigil != '$' && sigil != '%') return std::nullopt;
    const std::size_t begin = position + (equals_ignore_case(text.substr(position, 5), "$env:") ? 5 : 1);
    const std::size_t end = kIdentifierChars.skip(text, begin);
    if (end == begin || (sigil == '%' && get_char(text, end) != '%')) return std::nullopt;
    position = end + (sigil == '%' ? 1 : 0);
    return predict_variable(slice(text, begin, end));
  }

  /// `${NAME:-default}` prints the value, but `${#NAME}`, `${NAME:+set}` and `${NAME:0:4}` do not.
  OutputItem predict_parameter(std::string_view content) {
    if (content.starts_with("env:")) content.remove_prefix(4);
    const std::size_t name_end = kIdentifierChars.skip(content, 0);
    if (name_end == content.size() || has_any_at(content, name_end, {":-", ":=", ":?", "-", "=", "?"}))
      return predict_variable(content.substr(0, name_end));
    return {.kind = OutputItem::Kind::line};
  }

  [[nodiscard]] OutputItem predict_variable(std::string_view name) const {
    const NameSensitivity sensitivity = name == "key" ? NameSensitivity::none : classify_identifier(name);
    if (const auto assigned = secret_variables_.find(name); assigned != secret_variables_.end())
      return {assigned->second.kind, std::max(sensitivity, assigned->second.sensitivity), std::string(name)};
    if (sensitivity == NameSensitivity::none) return {.kind = OutputItem::Kind::line, .has_ids = true};
    return {OutputItem::Kind::value, sensitivity, std::string(name)};
  }

  void record_assignment(std::string_view word) {
    const std::string_view name = word.substr(0, word.find('='));
    std::size_t position = name.size() + 1;
    // `RUN_ID=$(openssl rand -hex 8)` is an id.
    if (position == word.size() || is_metadata_name(name)) return;
    if (std::optional<OutputItem> value = read_expansion(word, position); value && value->is_secret())
      secret_variables_.insert_or_assign(std::string(name), std::move(*value));
  }

  std::map<std::string, OutputItem, std::less<>> secret_variables_;
  std::map<std::string, std::string> secret_paths_;
  int depth_ = 0;
};

}  // namespace

OutputItems predict_output(std::string_view command) { return OutputPredictor().predict_commands(command); }

}  // namespace tl::mask::shell
