#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tl {

bool is_ascii(std::string_view text);
constexpr bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }
std::size_t count_characters(std::string_view text);

/// Removes and returns the first code point of `text`, which must not be empty. An invalid byte decodes as
/// U+FFFD.
char32_t take_character(std::string_view& text);
void append_character(std::string& out, char32_t code_point);
/// Returns the first `count` code points of `text`.
std::string_view truncate_to_characters(std::string_view text, std::size_t count);

/// Whether `code_point` is a letter without case (Unicode category Lo).
bool is_caseless_letter(char32_t code_point);
/// Lowercases each code point, as DuckDB's `lower` does. Preserves the code point count, but not the byte
/// count.
void append_lowercase(std::string& out, std::string_view text);
std::string to_lowercase(std::string_view text);

}  // namespace tl
