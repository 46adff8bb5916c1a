#include "mask/escapes.hpp"

#include <utf8proc.h>

#include <bit>
#include <charconv>
#include <optional>

#include "base/format.hpp"
#include "mask/chars.hpp"

namespace tl::mask {
namespace {

using EscapeSequence = EscapeScanner::EscapeSequence;

constexpr char kEscChar = '\x1b';
constexpr CharSet kBackslash("\\");

char select_sentinel(std::string_view sentinels, int depth) { return sentinels[std::min(depth, 3) - 1]; }

/// Parses the terminal sequence whose ESC character is at [begin, end). Color and erase-line sequences decode
/// to nothing, because they can occur inside a word. Any other sequence decodes to a space.
EscapeSequence parse_terminal_sequence(std::string_view raw, std::size_t begin, std::size_t end) {
  constexpr static CharSet kParameterChars = kDigit + ";:?";
  const std::size_t final_position = kParameterChars.skip(raw, end + 1, 40);
  if (get_char(raw, end) != '[' || !kLetter(get_char(raw, final_position))) return {begin, end, {' '}, 1};
  return {
      begin, final_position + 1, {' '}, raw[final_position] == 'm' || raw[final_position] == 'K' ? 0U : 1U};
}

std::optional<int> parse_code_unit(std::string_view raw, std::size_t position) {
  const std::string_view digits = slice(raw, position + 1, position + 5);
  if (get_char(raw, position) != 'u' || digits.size() != 4 || !kHex.matches_all(digits)) return std::nullopt;
  int code_unit_value = 0;
  std::from_chars(digits.data(), digits.data() + 4, code_unit_value, 16);
  return code_unit_value;
}

EscapeSequence parse_unicode_escape(std::string_view raw, std::size_t begin, std::size_t end, int code_point,
                                    int depth) {
  if (code_point == kEscChar) return parse_terminal_sequence(raw, begin, end);
  if (code_point == '"') return {begin, end, {select_sentinel(kEscapedQuotes, depth)}, 1};
  if (code_point == '\n') return {begin, end, {select_sentinel(kEscapedNewlines, depth)}, 1};
  if (const std::size_t next_position = kBackslash.skip(raw, end, 8);
      code_point >> 10 == 0x36 && next_position > end) {
    if (const auto low_surrogate = parse_code_unit(raw, next_position);
        low_surrogate && *low_surrogate >> 10 == 0x37) {
      code_point = 0x10000 + ((code_point & 0x3FF) << 10) + (*low_surrogate & 0x3FF);
      end = next_position + 5;
    }
  }
  EscapeSequence escape{begin, end};
  escape.size = utf8proc_encode_char(code_point, reinterpret_cast<utf8proc_uint8_t*>(escape.bytes.data()));
  return escape;
}

/// Parses the backslash sequence at `begin`. Each level of JSON nesting turns n backslashes into 2n before a
/// letter and 2n + 1 before a quote. Backslashes that are not part of the escape decode to one literal
/// backslash.
EscapeSequence parse_backslash_escape(std::string_view raw, std::size_t begin) {
  const std::size_t final_position = kBackslash.skip(raw, begin);
  const std::size_t backslash_count = final_position - begin;
  const char c = get_char(raw, final_position);
  const auto make_literal_backslash = [&](std::size_t escape_backslash_count) {
    return EscapeSequence{begin, final_position - escape_backslash_count, {'\\'}, 1};
  };
  if (c == '/' || c == '\'') return {begin, final_position + 1, {c}, 1};
  if (c == '"') {
    const int depth = std::countr_one(backslash_count);
    const std::size_t escape_backslash_count = (std::size_t{1} << depth) - 1;
    return escape_backslash_count < backslash_count
               ? make_literal_backslash(escape_backslash_count)
               : EscapeSequence{begin, final_position + 1, {select_sentinel(kEscapedQuotes, depth)}, 1};
  }
  for (const std::string_view introducer : {"033[", "x1b[", "x1B[", "e["}) {
    if (has_at(raw, final_position, introducer))
      return parse_terminal_sequence(raw, begin, final_position + introducer.size() - 1);
  }
  const std::size_t letter_index = std::string_view("nrtbf").find(c);
  const auto code_point = parse_code_unit(raw, final_position);
  if (letter_index == std::string_view::npos && !code_point) return make_literal_backslash(0);
  const int depth = std::countr_zero(backslash_count) + 1;
  if (const std::size_t escape_backslash_count = std::size_t{1} << (depth - 1);
      escape_backslash_count < backslash_count)
    return make_literal_backslash(escape_backslash_count);
  if (code_point) return parse_unicode_escape(raw, begin, final_position + 5, *code_point, depth);
  return {begin,
          final_position + 1,
          {c == 'n' ? select_sentinel(kEscapedNewlines, depth) : "\n\r\t\b\f"[letter_index]},
          1};
}

}  // namespace

EscapeScanner::EscapeScanner(std::string_view raw)
    : raw_(raw), backslash_position_(find_char('\\', 0)), esc_position_(find_char(kEscChar, 0)) {}

std::size_t EscapeScanner::find_char(char c, std::size_t start_position) const {
  return std::min(raw_.find(c, start_position), raw_.size());
}

EscapeSequence EscapeScanner::read_next() {
  if (backslash_position_ == esc_position_) return {raw_.size(), raw_.size()};
  const EscapeSequence escape = backslash_position_ < esc_position_
                                    ? parse_backslash_escape(raw_, backslash_position_)
                                    : parse_terminal_sequence(raw_, esc_position_, esc_position_ + 1);
  if (backslash_position_ < escape.end) backslash_position_ = find_char('\\', escape.end);
  if (esc_position_ < escape.end) esc_position_ = find_char(kEscChar, escape.end);
  return escape;
}

std::string_view decode_escapes(std::string_view raw, std::string& buffer) {
  EscapeScanner scanner(raw);
  EscapeSequence escape = scanner.read_next();
  if (escape.begin == raw.size()) return raw;
  buffer.resize_and_overwrite(raw.size() + escape.bytes.size(), [&](char* start, std::size_t) {
    char* out = start;
    for (std::size_t copied_end = 0;; copied_end = escape.end, escape = scanner.read_next()) {
      out = std::copy(raw.data() + copied_end, raw.data() + escape.begin, out);
      if (escape.begin == raw.size()) return out - start;
      std::ranges::copy(escape.bytes, out);
      out += escape.size;
    }
  });
  return buffer;
}

std::string_view replace_sentinels(std::string_view decoded, std::string& buffer) {
  buffer.assign(decoded);
  for (char& c : buffer) {
    if (get_escape_depth(c) > 0) c = kDoubleQuote(c) ? '"' : '\n';
  }
  return buffer;
}

std::size_t RawPositionMapper::advance(std::size_t decoded_position, std::size_t skip_limit) {
  while (next_escape_.begin < raw_size_ && next_escape_.begin - removed_bytes_ < skip_limit) {
    if (next_escape_.size > 0 && next_escape_.begin - removed_bytes_ == decoded_position) break;
    removed_bytes_ += next_escape_.end - next_escape_.begin - next_escape_.size;
    next_escape_ = scanner_.read_next();
  }
  return decoded_position + removed_bytes_;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text)
    kUrlUnreserved(c) ? encoded += c : encoded += tl::format("%{:02X}", static_cast<std::uint8_t>(c));
  return encoded;
}

}  // namespace tl::mask
