#pragma once

#include <cstddef>
#include <string_view>

#include "mask/chars.hpp"

namespace tl::mask::languages {

inline constexpr CharSet kJoiners("-_.");

/// How strongly the form of a value indicates a credential, in ascending order.
enum class ValueForm {
  none,         ///< A path, an identifier, an algorithm, a version or a placeholder.
  word,         ///< `sunshine`
  number,       ///< `4821`
  weak,         ///< Could also be a host or a user: `tiger42`, `amber-badger-canyon`.
  hexadecimal,  ///< Could also be a commit or an id. Includes UUIDs.
  strong,       ///< `Summer2024!`
  generated,    ///< Random characters.
};

ValueForm classify_value(std::string_view value);

/// A sequence of characters in a sentence that could be a value, without quotes or sentence punctuation.
struct Literal {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string_view text;  ///< Empty if there is no literal.
  bool is_marker = false;
};

/// Returns whether `literal` could be a number in JSON, where a marker without quotes would be invalid.
bool can_be_json_number(std::string_view text, const Literal& literal);

/// Returns the first literal that starts in [position, end).
Literal find_literal(std::string_view text, std::size_t position, std::size_t end);

/// Returns the literal that contains the last digit among the `limit` bytes before `end` on the same line.
Literal find_preceding_literal(std::string_view text, std::size_t end, std::size_t limit);

}  // namespace tl::mask::languages
