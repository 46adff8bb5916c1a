#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/stream/sync_mode.hpp"
#include "storage/layout.hpp"

namespace tl::cli {

/// Returns the values for shell completion. It is a function because some values are known only at run time.
using ChoiceProvider = std::span<const std::string_view> (*)();

template <const auto& Values>
std::span<const std::string_view> get_choices() {
  return Values;
}

struct Option {
  std::string_view name;        ///< Without the leading dashes.
  std::string_view value_name;  ///< The placeholder in the help, such as "N"; empty for a boolean flag.
  std::string_view help;
  ChoiceProvider choices = nullptr;
  bool is_repeatable = false;
};

inline constexpr Option kJsonOption{"json", "", "print JSON"};
/// Global options, accepted by every command.
inline constexpr Option kDataDirOption{"data-dir", "PATH", "the lake's data directory"};
inline constexpr Option kNoSyncOption{"no-sync", "", "do not ingest new transcripts before a read"};

using stream::SyncMode;

class Invocation;

/// An entry of the command table, which drives parsing, help and suggestions.
struct Command {
  std::string_view name;  ///< One word, or two as in "label add".
  /// Such as "A B", "[COMMAND]" or "TEXT...". Brackets mark an optional operand, and "..." a repeatable one.
  std::string_view operands;
  std::string_view summary;
  std::vector<Option> options;
  /// Returns the exit status. If it throws, the caller prints `error: MESSAGE` and exits with
  /// `failure_status`.
  int (*run)(const Invocation&) = nullptr;
  std::string_view details;  ///< Additional paragraphs of help.
  int failure_status = 1;
  ChoiceProvider operand_choices = nullptr;
};

struct CommandGroup {
  std::string_view title;
  std::vector<Command> commands;
};

const std::vector<CommandGroup>& get_command_table();

/// A parsed command line, validated against its `Command`.
class Invocation {
 public:
  /// Throws `Error` for an unknown, repeated or incomplete option, or the wrong number of operands.
  Invocation(const Command& command, std::span<const std::string> arguments,
             std::optional<std::string> data_dir, SyncMode sync = SyncMode::on);

  [[nodiscard]] bool has_option(std::string_view option) const { return get_value(option).has_value(); }
  [[nodiscard]] bool is_json_requested() const { return has_option(kJsonOption.name); }
  [[nodiscard]] std::optional<std::string> get_value(std::string_view option) const;
  /// Returns the values of a repeatable `option`, in order.
  [[nodiscard]] std::vector<std::string> get_values(std::string_view option) const;
  /// Throws `Error` if the option is absent or blank.
  [[nodiscard]] std::string get_required_value(std::string_view option) const;
  /// Returns `default_value` if `option` is absent. Throws `Error` unless its value is an integer in
  /// [`min_value`, `max_value`].
  [[nodiscard]] std::int64_t get_integer(std::string_view option, std::int64_t default_value,
                                         std::int64_t min_value, std::int64_t max_value) const;
  /// Returns "" if `option` is absent. Throws `Error`, with a suggestion, unless its value is one of
  /// `choices`.
  [[nodiscard]] std::string get_choice(std::string_view option,
                                       std::span<const std::string_view> choices) const;
  [[nodiscard]] const std::vector<std::string>& get_operands() const { return operands_; }

  /// Returns the layout of the lake at `--data-dir`, else `LAKE_DATA`, else `~/.transcript-lake`. Throws
  /// `Error` if the lake's format version is newer than this program supports.
  [[nodiscard]] storage::Layout get_layout() const;
  [[nodiscard]] bool has_data_dir() const { return data_dir_.has_value(); }
  [[nodiscard]] SyncMode get_sync_mode() const { return sync_; }

 private:
  struct ParsedOption {
    std::string_view name;
    std::string value;
  };

  void check_operands(const Command& command) const;

  std::vector<ParsedOption> parsed_options_;
  std::vector<std::string> operands_;
  std::optional<std::string> data_dir_;
  SyncMode sync_;
};

/// Returns "; did you mean 'X'?" for the candidate closest to `input`, or "" if none is close.
std::string format_suggestion(std::string_view input, std::span<const std::string_view> candidates);

}  // namespace tl::cli
