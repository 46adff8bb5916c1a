#include "frontends/cli/completions.hpp"

#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"
#include "frontends/cli/command.hpp"

namespace tl::cli {
namespace {

// The candidates for one completion context. The scripts in data/completions/ determine the context.
struct CompletionCandidates {
  std::vector<std::string> words;  // Each is "WORD:DESCRIPTION" or "WORD".
  bool completes_paths = false;
};

// Keyed by context: "COMMAND:" for operands or subcommands, "COMMAND:-" for options, and "COMMAND:--OPTION"
// for an option's value. COMMAND may be empty, or a parent command such as "label".
using CompletionTable = std::map<std::string, CompletionCandidates>;

CompletionCandidates make_candidates(std::string_view placeholders, ChoiceProvider choices) {
  CompletionCandidates candidates;
  if (choices != nullptr) candidates.words.assign(choices().begin(), choices().end());
  candidates.completes_paths = std::ranges::any_of(split(placeholders, ' '), [](std::string_view word) {
    return is_one_of(word, {"PATH", "DIR", "FILE", "[FILE|URL]", "DEST", "OTHER_LAKE", "A", "B"});
  });
  return candidates;
}

void add_option_completions(CompletionTable& completions, std::string_view command,
                            std::vector<Option> options) {
  options.insert(options.end(), {kDataDirOption, kNoSyncOption, {"help", "", "explain the command"}});
  std::vector<std::string> words;
  for (const Option& option : options) {
    words.push_back(concat({"--", option.name, ":", option.help}));
    if (!option.value_name.empty())
      completions[concat({command, ":--", option.name})] = make_candidates(option.value_name, option.choices);
  }
  completions[concat({command, ":-"})].words = std::move(words);
}

CompletionTable build_completion_table() {
  CompletionTable completions{{":", {{"help:Explain a command"}}}};
  add_option_completions(completions, "", {{"version", "", "print the version"}});
  for (const CommandGroup& group : get_command_table()) {
    for (const Command& command : group.commands) {
      const auto words = split(command.name, ' ');
      const std::string_view parent_command = words.size() > 1 ? words.front() : "";
      if (!completions.contains(concat({parent_command, ":"}))) {
        completions[":"].words.push_back(concat({parent_command, ":", group.title}));
        add_option_completions(completions, parent_command, {});
      }
      completions[concat({parent_command, ":"})].words.push_back(
          concat({words.back(), ":", command.summary}));
      completions[concat({command.name, ":"})] = make_candidates(command.operands, command.operand_choices);
      add_option_completions(completions, command.name, command.options);
    }
  }
  return completions;
}

// The result is valid in bash, zsh and fish, provided that `text` contains no backslash.
std::string quote_for_shell(std::string_view text) {
  return concat({"'", replace_all(text, "'", R"('"'"')"), "'"});
}

std::string format_case_arms(const CompletionTable& completions, bool is_fish) {
  std::string arms;
  for (const auto& [context, candidates] : completions) {
    std::vector<std::string> words(candidates.words.size());
    std::ranges::transform(candidates.words, words.begin(), quote_for_shell);
    if (candidates.completes_paths) words = {"FILE"};
    arms += is_fish ? tl::format("        case {}\n            string join \\n -- {}\n",
                                 quote_for_shell(context), join(words, " "))
                    : tl::format("    {}) offer=({}) ;;\n", quote_for_shell(context), join(words, " "));
  }
  return arms;
}

}  // namespace

std::string generate_completion_script(std::string_view shell) {
  if (!std::ranges::contains(kShells, shell)) {
    throw Error(tl::format("unknown shell '{}' (completions takes bash, zsh or fish){}", shell,
                           format_suggestion(shell, kShells)));
  }
  return replace_all(find_resource(concat({"data/completions/template.", shell})).value(), "# OFFERS\n",
                     format_case_arms(build_completion_table(), shell == "fish"));
}

}  // namespace tl::cli
