#include "render/transcript/tokens.hpp"

#include <algorithm>

#include "base/unicode.hpp"
#include "render/transcript/rewriter.hpp"

namespace tl::transcript {
namespace {

bool is_token_byte(std::string_view text, std::size_t position) {
  return is_word_byte(text[position]) || text[position] == '.' ||
         (static_cast<unsigned char>(text[position]) >= 0x80 && is_two_byte_letter_at(text, position));
}

// Returns the size in bytes of the letter at the start of `text`, or 0.
std::size_t get_letter_size(std::string_view text) {
  if (text.empty()) return 0;
  if (is_letter(text[0])) return 1;
  std::string_view remaining = text;
  const char32_t code_point = take_character(remaining);
  const bool is_latin_extended = code_point >= 0x1E00 && code_point < 0x2000;
  return is_two_byte_letter_at(text, 0) || is_latin_extended || code_point == U'々' ||
                 is_caseless_letter(code_point)
             ? text.size() - remaining.size()
             : 0;
}

}  // namespace

bool is_two_byte_letter_at(std::string_view text, std::size_t position) {
  if (position > 0 && is_continuation_byte(text[position])) --position;
  // The lead byte 0xC2 encodes only symbols.
  const auto lead_byte = static_cast<unsigned char>(text[position]);
  return lead_byte >= 0xC3 && lead_byte <= 0xDF;
}

void for_each_token(std::string_view text,
                    const std::function<void(std::string_view token, std::size_t position)>& visit) {
  for (std::size_t start = 0; start < text.size();) {
    if (text[start] == '\\' && start + 1 < text.size() && std::string_view("nrt").contains(text[start + 1])) {
      start += 2;
    } else if (!is_token_byte(text, start) || text[start] == '-' || text[start] == '.') {
      ++start;
    } else {
      std::size_t end = start;
      while (end < text.size() && is_token_byte(text, end)) ++end;
      const std::string_view token = text.substr(start, end - start);
      visit(token.substr(0, token.find_last_not_of("-.") + 1), start);
      start = end;
    }
  }
}

std::vector<std::string_view> split_name(std::string_view name) {
  std::vector<std::string_view> parts;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find_first_of(" _-."));
    if (!part.empty()) parts.push_back(part);
    name.remove_prefix(std::min(name.size(), part.size() + 1));
  }
  return parts;
}

std::string_view read_word(std::string_view text) {
  constexpr std::size_t kMaxWordBytes = 64;
  text = text.substr(0, kMaxWordBytes);
  std::size_t end = 0;
  while (end < text.size()) {
    const std::string_view remaining = text.substr(end);
    const bool is_possessive = remaining.starts_with("'s") && get_letter_size(remaining.substr(2)) == 0;
    const std::size_t joiner_size = end > 0 && (remaining[0] == '-' || remaining[0] == '\'') ? 1 : 0;
    const std::size_t letter_size = get_letter_size(remaining.substr(joiner_size));
    if (letter_size == 0 || is_possessive) break;
    end += joiner_size + letter_size;
  }
  return text.substr(0, end);
}

bool is_capitalized(std::string_view word) {
  if (word.empty()) return false;
  if (static_cast<unsigned char>(word[0]) < 0x80) return word[0] >= 'A' && word[0] <= 'Z';
  const std::string_view initial = truncate_to_characters(word, 1);
  return to_lowercase(initial) != initial;
}

}  // namespace tl::transcript
