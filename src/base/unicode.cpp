#include "base/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace tl {
namespace {

constexpr std::uint64_t kByteBroadcast = 0x0101'0101'0101'0101;

// Returns the length of the longest ASCII prefix of `text`.
std::size_t count_ascii_prefix(std::string_view text) {
  std::size_t size = 0;
  for (std::uint64_t word = 0; size + sizeof word <= text.size(); size += sizeof word) {
    std::memcpy(&word, &text[size], sizeof word);
    if ((word & (kByteBroadcast * 0x80)) != 0) break;
  }
  while (size < text.size() && static_cast<std::uint8_t>(text[size]) < 0x80) ++size;
  return size;
}

// Processes eight bytes at a time. The first sum sets a byte's top bit if it is >= 'A', the second if it is >
// 'Z'.
void lowercase_ascii_in_place(char* bytes, std::size_t size) {
  for (std::uint64_t word = 0; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
    std::memcpy(&word, bytes, sizeof word);
    const std::uint64_t uppercase_mask =
        (word + kByteBroadcast * (0x80 - 'A')) & ~(word + kByteBroadcast * (0x7F - 'Z'));
    word |= (uppercase_mask & (kByteBroadcast * 0x80)) >> 2;
    std::memcpy(bytes, &word, sizeof word);
  }
  for (; size > 0; --size, ++bytes) {
    if (*bytes >= 'A' && *bytes <= 'Z') *bytes += 'a' - 'A';
  }
}

}  // namespace

bool is_ascii(std::string_view text) { return count_ascii_prefix(text) == text.size(); }

std::size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation_byte);
}

char32_t take_character(std::string_view& text) {
  utf8proc_int32_t code_point = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code_point);
  text.remove_prefix(length > 0 ? length : 1);
  return length > 0 ? code_point : U'\uFFFD';
}

void append_character(std::string& out, char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  out.append(reinterpret_cast<const char*>(bytes.data()), length);
}

std::string_view truncate_to_characters(std::string_view text, std::size_t count) {
  std::string_view remaining = text;
  for (; count > 0 && !remaining.empty(); --count) take_character(remaining);
  return text.substr(0, text.size() - remaining.size());
}

bool is_caseless_letter(char32_t code_point) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code_point)) == UTF8PROC_CATEGORY_LO;
}

void append_lowercase(std::string& out, std::string_view text) {
  while (!text.empty()) {
    if (const std::size_t ascii_size = count_ascii_prefix(text); ascii_size > 0) {
      out.append(text.data(), ascii_size);
      lowercase_ascii_in_place(&out[out.size() - ascii_size], ascii_size);
      text.remove_prefix(ascii_size);
    } else {
      append_character(out, utf8proc_tolower(static_cast<utf8proc_int32_t>(take_character(text))));
    }
  }
}

std::string to_lowercase(std::string_view text) {
  std::string lowercase;
  append_lowercase(lowercase, text);
  return lowercase;
}

}  // namespace tl
