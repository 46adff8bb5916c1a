#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

// Splits text into the tokens in which the public view looks for names.
namespace tl::transcript {

/// Visits each run of letters, digits, `_`, `-` and `.`, without leading or trailing `-` and `.`. An escape
/// such as `\n` is a separator. Letters include all two-byte UTF-8 letters.
void for_each_token(std::string_view text,
                    const std::function<void(std::string_view token, std::size_t position)>& visit);

/// Splits `name` at spaces, `_`, `-` and `.`. Omits empty parts.
std::vector<std::string_view> split_name(std::string_view name);

/// Returns the word at the start of `text`: letters of any script, with inner hyphens and apostrophes but
/// without a possessive `'s`.
std::string_view read_word(std::string_view text);

/// Whether `word` starts with an upper-case letter.
bool is_capitalized(std::string_view word);

/// Whether the byte at `position` belongs to a two-byte UTF-8 letter, as in Latin, Greek and Cyrillic.
bool is_two_byte_letter_at(std::string_view text, std::size_t position);

}  // namespace tl::transcript
