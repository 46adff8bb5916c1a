#include "frontends/cli/help.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::cli {
namespace {

std::string format_help_line(std::string_view term, std::string_view description, std::size_t width) {
  return concat({"  ", term, std::string(1 + width - std::min(width, term.size()), ' '), description, "\n"});
}

}  // namespace

std::string_view get_version() { return TL_VERSION; }

std::string format_overview_help(std::string_view prefix) {
  std::string text =
      "Transcript Lake keeps one masked, searchable archive of your coding agents' conversations.\n\n"
      "Usage: transcript-lake [--data-dir PATH] COMMAND [OPTIONS]\n";
  for (const CommandGroup& group : get_command_table()) {
    std::string lines;
    for (const Command& command : group.commands) {
      if (command.name.starts_with(prefix)) lines += format_help_line(command.name, command.summary, 18);
    }
    if (!lines.empty()) text += concat({"\n", group.title, "\n", lines});
  }
  return text +
         "\nThe lake is --data-dir, else $LAKE_DATA, else ~/.transcript-lake.\n"
         "Start with 'transcript-lake backfill', then keep 'transcript-lake stream' running.\n"
         "'transcript-lake help COMMAND' explains a command; --version prints the version.\n";
}

std::string format_command_help(const Command& command) {
  std::string text =
      tl::format("Usage: transcript-lake {}\n\n{}.\n",
                 trim(concat({command.name, " [OPTIONS] ", command.operands})), command.summary);
  if (!command.details.empty()) text += concat({"\n", command.details, "\n"});
  text += "\nOptions\n";
  std::vector<Option> options = command.options;
  options.insert(options.end(), {kDataDirOption, kNoSyncOption});
  for (const Option& option : options) {
    text += format_help_line(concat({"--", option.name, " ", option.value_name}), option.help, 22);
  }
  return text;
}

}  // namespace tl::cli
