#include "base/json_writer.hpp"

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

namespace tl::json {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kMaxEscapeBytes = 6;
constexpr std::size_t kBlockBytes = 64;

// For each byte, the character that follows the backslash in its escape sequence, or 0 if it needs no escape.
constexpr std::array<char, 256> kEscapes = [] {
  std::array<char, 256> escapes{};
  std::fill_n(escapes.begin(), 0x20, 'u');
  for (const std::string_view pair : {"\"\"", "\\\\", "\bb", "\ff", "\nn", "\rr", "\tt"})
    escapes[pair[0]] = pair[1];
  return escapes;
}();

inline char* write_escape(char* output, std::uint8_t byte) {
  const char letter = kEscapes[byte];
  *output++ = '\\';
  *output++ = letter;
  if (letter != 'u') return output;
  for (const char digit : {'0', '0', "01"[byte >> 4], "0123456789abcdef"[byte & 15]}) *output++ = digit;
  return output;
}

// Returns a mask in which bit i is set if `block[i]` needs escaping.
std::uint64_t compute_escape_mask(const std::uint8_t* block) {
  const hn::CappedTag<std::uint8_t, kBlockBytes> tag;
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < kBlockBytes; lane += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, block + lane);
    const auto needs_escape =
        hn::Or(hn::Eq(hn::Min(bytes, hn::Set(tag, 0x1F)), bytes),
               hn::Or(hn::Eq(bytes, hn::Set(tag, '"')), hn::Eq(bytes, hn::Set(tag, '\\'))));
    bits |= hn::BitsFromMask(tag, needs_escape) << lane;
  }
  return bits;
}

// Copies a full block after each escape to avoid a branch, so it reads and writes up to `kBlockBytes` past
// the end.
char* write_escaped_block(char* output, const std::uint8_t* block, std::size_t size) {
  std::size_t copied_bytes = 0;
  for (std::uint64_t bits = compute_escape_mask(block) & ~std::uint64_t{0} >> (kBlockBytes - size);;
       bits &= bits - 1) {
    std::memcpy(output, block + copied_bytes, kBlockBytes);
    if (bits == 0) return output + (size - copied_bytes);
    const auto escape_offset = static_cast<std::size_t>(std::countr_zero(bits));
    output = write_escape(output + (escape_offset - copied_bytes), block[escape_offset]);
    copied_bytes = escape_offset + 1;
  }
}

char* write_escaped_text(char* output, std::string_view text) {
  for (; text.size() >= 2 * kBlockBytes; text.remove_prefix(kBlockBytes))
    output = write_escaped_block(output, reinterpret_cast<const std::uint8_t*>(text.data()), kBlockBytes);
  std::array<std::uint8_t, 3 * kBlockBytes> padded{};
  std::memcpy(padded.data(), text.data(), text.size());
  for (std::size_t offset = 0; offset < text.size(); offset += kBlockBytes)
    output = write_escaped_block(output, padded.data() + offset, std::min(kBlockBytes, text.size() - offset));
  return output;
}

}  // namespace

void append_string(std::string& out, std::string_view text) {
  // Escape in slices, so that the worst-case reservation stays small.
  constexpr std::size_t kSliceBytes = 16 << 10;
  out += '"';
  for (std::size_t offset = 0; offset < text.size(); offset += kSliceBytes) {
    const std::string_view slice = text.substr(offset, kSliceBytes);
    const std::size_t size = out.size();
    out.resize_and_overwrite(
        size + slice.size() * kMaxEscapeBytes + kBlockBytes,
        [&](char* data, std::size_t) { return write_escaped_text(data + size, slice) - data; });
  }
  out += '"';
}

std::string quote_string(std::string_view text) {
  std::string out;
  append_string(out, text);
  return out;
}

void Writer::write_newline() {
  if (indent_ > 0) out_.append(1, '\n').append(closing_brackets_.size() * indent_, ' ');
}

void Writer::write_separator() {
  if (std::exchange(is_after_key_, false)) return;
  if (!std::exchange(is_first_element_, false)) out_ += ',';
  if (!closing_brackets_.empty()) write_newline();
}

Writer& Writer::begin_container(char opening_bracket, char closing_bracket) {
  write_separator();
  out_ += opening_bracket;
  closing_brackets_ += closing_bracket;
  is_first_element_ = true;
  return *this;
}

Writer& Writer::end() {
  const char closing_bracket = closing_brackets_.back();
  closing_brackets_.pop_back();
  if (!std::exchange(is_first_element_, false)) write_newline();
  out_ += closing_bracket;
  return *this;
}

Writer& Writer::add_key(std::string_view name) {
  add_value(name);
  out_ += indent_ > 0 ? ": " : ":";
  is_after_key_ = true;
  return *this;
}

Writer& Writer::add_value(std::string_view text) {
  write_separator();
  append_string(out_, text);
  return *this;
}

Writer& Writer::add_value(double number) {
  if (!std::isfinite(number)) return add_null();
  std::array<char, 32> digits;
  return add_raw({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
}

Writer& Writer::add_value(Value parsed_value) {
  if (parsed_value.is_array()) {
    begin_array();
    for (const Value item : parsed_value.get_items()) add_value(item);
    return end();
  }
  if (parsed_value.is_object()) {
    begin_object();
    for (const auto [name, member] : parsed_value.get_members()) add_field(name, member);
    return end();
  }
  write_separator();
  parsed_value.append_to(out_);
  return *this;
}

Writer& Writer::add_raw(std::string_view text) {
  write_separator();
  out_ += text;
  return *this;
}

std::string Writer::take_text() { return std::exchange(out_, {}); }

}  // namespace tl::json
