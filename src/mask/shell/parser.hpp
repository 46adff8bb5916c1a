#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tl::mask::shell {

struct SimpleCommand {
  /// Without quotes. Expansions such as `$NAME` and `$(...)` are verbatim.
  std::vector<std::string> words;
  std::string input_path;      ///< The operand of `<`.
  std::string input_text;      ///< A here-string or the body of a here-document.
  bool is_redirected = false;  ///< Standard output goes to a file.
  bool is_piped = false;       ///< Standard output goes to the next command.
};

inline constexpr std::size_t kMaxCommandCount = 64;

/// Splits a POSIX or PowerShell command line into its first `kMaxCommandCount` simple commands, in linear
/// time. Accepts any input. Groups are flattened, and reserved words such as `then` stay in `words`.
std::vector<SimpleCommand> parse_commands(std::string_view text);

/// Returns the position of the bracket or backtick that closes the one at `open_position`, or `text.size()`.
std::size_t find_closing_bracket(std::string_view text, std::size_t open_position);

bool has_word(auto&& words, std::string_view word) { return std::ranges::contains(words, word); }

}  // namespace tl::mask::shell
