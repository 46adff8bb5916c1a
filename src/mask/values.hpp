#pragma once

#include <cstddef>
#include <string_view>

namespace tl::mask {

/// The text after a name or a flag, without its quotes.
struct CandidateValue {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string_view text;  ///< The text that the rules inspect: at most the first 128 bytes for `read_value`.
  bool is_quoted = false;
};

/// Returns the end of the unquoted value at `begin`: whitespace, a quote or the next field. Excludes trailing
/// punctuation of the surrounding sentence or code. Reads at most `limit` bytes.
std::size_t find_unquoted_value_end(std::string_view text, std::size_t begin, std::size_t limit);

/// Returns the quoted or unquoted value at `position`, or an empty value. An unquoted value is limited to 128
/// bytes; `find_full_value_end` returns its actual end.
CandidateValue read_value(std::string_view text, std::size_t position);
std::size_t find_full_value_end(std::string_view text, const CandidateValue& value);

}  // namespace tl::mask
