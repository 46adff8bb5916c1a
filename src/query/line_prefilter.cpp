#include "query/line_prefilter.hpp"

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "base/unicode.hpp"

namespace tl::query {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr char kCaseBit = 0x20;
constexpr std::size_t kMaxNeedleBytes = 40;

bool has_unique_json_encoding(char32_t code_point) {
  return code_point < 0x80 ? code_point >= ' ' && code_point != '"' && code_point != '\\' && code_point != '/'
                           : is_caseless_letter(code_point);
}

bool is_equal_ignoring_case_bit(char a, char b) { return (a | kCaseBit) == (b | kCaseBit); }

// Returns the first offset in `lines` of `needle` or of a possible alternate encoding of one of its
// characters: a `\u` escape, or one of the three non-ASCII characters that case-fold to an ASCII letter.
// Returns `lines.size()` if there is none.
std::size_t find_first_candidate(std::string_view lines, std::string_view needle) {
  const hn::CappedTag<std::uint8_t, 16> tag;
  const auto load_bytes = [&](std::size_t offset) {
    return hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(lines.data() + offset));
  };
  const auto match_byte = [&](auto bytes, char byte) {
    return hn::Eq(bytes, hn::Set(tag, static_cast<std::uint8_t>(byte)));
  };
  const auto case_bits = hn::Set(tag, kCaseBit);
  const auto first_byte = static_cast<char>(needle.front() | kCaseBit);
  const auto last_byte = static_cast<char>(needle.back() | kCaseBit);
  for (std::size_t offset = 0; offset + needle.size() < lines.size(); offset += hn::Lanes(tag)) {
    const auto bytes = load_bytes(offset);
    const auto next_bytes = load_bytes(offset + 1);
    const auto match_pair = [&](const char* pair) {
      return hn::And(match_byte(bytes, pair[0]), match_byte(next_bytes, pair[1]));
    };
    const auto alternate_encoding_mask =
        hn::Or(hn::Or(match_pair("\\u"), match_pair("\u212A")), hn::Or(match_pair("İ"), match_pair("ſ")));
    const auto endpoint_mask =
        hn::And(match_byte(hn::Or(bytes, case_bits), first_byte),
                match_byte(hn::Or(load_bytes(offset + needle.size() - 1), case_bits), last_byte));
    if (hn::AllFalse(tag, hn::Or(alternate_encoding_mask, endpoint_mask))) continue;
    const std::uint64_t alternate_encoding_bits = hn::BitsFromMask(tag, alternate_encoding_mask);
    for (std::uint64_t lanes = alternate_encoding_bits | hn::BitsFromMask(tag, endpoint_mask); lanes != 0;
         lanes &= lanes - 1) {
      const std::size_t lane = hwy::Num0BitsBelowLS1Bit_Nonzero64(lanes);
      if (offset + lane >= lines.size()) break;
      if ((alternate_encoding_bits >> lane & 1) != 0 ||
          std::ranges::equal(lines.substr(offset + lane, needle.size()), needle, is_equal_ignoring_case_bit))
        return offset + lane;
    }
  }
  return lines.size();
}

}  // namespace

void LinePrefilter::require_text(std::string_view text) {
  for (std::string substring; !text.empty();) {
    const char32_t code_point = take_character(text);
    if (!has_unique_json_encoding(code_point)) {
      substring.clear();
    } else if (substring.size() < kMaxNeedleBytes) {
      append_character(substring, code_point);
      if (substring.size() > needle_.size()) needle_ = substring;
    }
  }
}

void LinePrefilter::skip_non_matching_lines(std::string_view& lines) const {
  if (needle_.empty()) return;
  lines.remove_prefix(lines.substr(0, find_first_candidate(lines, needle_)).rfind('\n') + 1);
}

}  // namespace tl::query
