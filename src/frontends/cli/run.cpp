#include "frontends/cli/run.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <tuple>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/term/output.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/command.hpp"
#include "frontends/cli/help.hpp"
#include "query/sql/duckdb.hpp"

namespace tl::cli {
namespace {

// Removes `--data-dir`, which may appear anywhere before `--`, from `arguments` and returns its value.
std::optional<std::string> extract_data_dir(std::vector<std::string>& arguments) {
  constexpr std::string_view kInlineValuePrefix = "--data-dir=";
  std::optional<std::string> data_dir;
  for (auto argument = arguments.begin(); argument != arguments.end() && *argument != "--";) {
    const bool has_inline_value = argument->starts_with(kInlineValuePrefix);
    if (!has_inline_value && *argument != "--data-dir") {
      ++argument;
      continue;
    }
    if (data_dir) throw Error("--data-dir is given twice");
    if (!has_inline_value) argument = arguments.erase(argument);
    if (argument != arguments.end())
      data_dir = argument->substr(has_inline_value ? kInlineValuePrefix.size() : 0);
    if (!data_dir || data_dir->empty() || data_dir->starts_with("--"))
      throw Error("--data-dir needs a value");
    argument = arguments.erase(argument);
  }
  return data_dir;
}

// Removes `--no-sync`, which may appear anywhere before `--`, from `arguments`.
SyncMode extract_sync_option(std::vector<std::string>& arguments) {
  const auto end = std::ranges::find(arguments, std::string_view("--"));
  const auto removed = std::ranges::remove(arguments.begin(), end, concat({"--", kNoSyncOption.name}));
  if (removed.empty()) return SyncMode::on;
  arguments.erase(removed.begin(), end);
  return SyncMode::off;
}

bool extract_help_request(std::vector<std::string>& arguments) {
  if (arguments.empty()) return true;
  auto request = arguments.begin();
  if (*request != "help") {
    request = std::ranges::find_if(
        arguments, [](const std::string& argument) { return is_one_of(argument, {"-h", "--help", "--"}); });
    if (request == arguments.end() || *request == "--") return false;
  }
  arguments.erase(request);
  return true;
}

// Returns null if `arguments` name only a parent command, such as "label". Throws `Error` for an unknown
// command.
const Command* find_command(const std::vector<std::string>& arguments) {
  const std::string two_word_name = arguments.size() > 1 ? concat({arguments[0], " ", arguments[1]}) : "";
  std::vector<std::string_view> first_words;
  const Command* one_word_command = nullptr;
  for (const CommandGroup& group : get_command_table()) {
    for (const Command& command : group.commands) {
      if (command.name == two_word_name) return &command;
      if (command.name == arguments[0]) one_word_command = &command;
      first_words.push_back(command.name.substr(0, command.name.find(' ')));
    }
  }
  if (std::ranges::contains(first_words, arguments[0])) return one_word_command;
  const std::string hint = format_suggestion(arguments[0], first_words);
  throw Error(tl::format("unknown command '{}'{}", arguments[0],
                         get_non_empty(hint, "; see 'transcript-lake help'")));
}

[[noreturn]] void reject_missing_subcommand(const std::string& parent_command) {
  std::vector<std::string> subcommands;
  for (const CommandGroup& group : get_command_table()) {
    for (const Command& command : group.commands) {
      if (command.name.starts_with(parent_command + ' '))
        subcommands.emplace_back(command.name.substr(parent_command.size() + 1));
    }
  }
  throw Error(tl::format("{} needs one of: {}", parent_command, join(subcommands, ", ")));
}

int dispatch_command(std::vector<std::string>& arguments, int& failure_status) {
  const auto data_dir = extract_data_dir(arguments);
  if (data_dir) ::setenv("LAKE_DATA", to_absolute_path(*data_dir).c_str(), 1);  // For child processes.
  const SyncMode sync = extract_sync_option(arguments);
  if (!arguments.empty() && is_one_of(arguments[0], {"-V", "--version", "version"})) {
    tl::println("{}", get_version());
    return 0;
  }
  const bool is_help_requested = extract_help_request(arguments);
  const Command* command = arguments.empty() ? nullptr : find_command(arguments);
  if (is_help_requested) {
    write_text(stdout, command != nullptr ? format_command_help(*command)
                                          : format_overview_help(arguments.empty() ? "" : arguments[0]));
    return 0;
  }
  if (command == nullptr) reject_missing_subcommand(arguments[0]);
  failure_status = command->failure_status;
  const std::size_t name_word_count = command->name.contains(' ') ? 2 : 1;
  return command->run(Invocation(*command, std::span(arguments).subspan(name_word_count), data_dir, sync));
}

}  // namespace

int run_command_line(std::vector<std::string> arguments) {
  ::umask(077);
  // If the reader of stdout exits early, as `head` does, the command must still finish and return its own
  // status.
  std::signal(SIGPIPE, SIG_IGN);
  // Exceeding RLIMIT_FSIZE then fails the write with EFBIG, which is handled like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  int failure_status = 1;
  try {
    const int status = dispatch_command(arguments, failure_status);
    std::ignore = term::flush_stdout();  // A closed pipe is not an error.
    return status;
  } catch (const sql::DuckdbError& failure) {
    tl::eprintln("error: {}", term::escape_control_characters(failure.what()));
    return failure_status == 1 ? failure.get_exit_status() : failure_status;
  } catch (const std::exception& error) {
    tl::eprintln("error: {}", error.what());
    return failure_status;
  }
}

}  // namespace tl::cli
