#include "mask/json_guard.hpp"

#include "base/json.hpp"
#include "mask/chars.hpp"

namespace tl::mask {

bool is_json(std::string_view raw) {
  const char first_char = get_char(raw, kWhitespace.skip(raw, 0));
  const char last_char = get_char(raw, kWhitespace.skip_back(raw, raw.size()) - 1);
  const bool has_json_delimiters = (first_char == '{' && last_char == '}') ||
                                   (first_char == '[' && last_char == ']') ||
                                   (first_char == '"' && last_char == '"');
  return has_json_delimiters && json::Parser().parse(raw);
}

void confine_to_json_values(std::string_view text, const SecretFindings& findings, SecretFindings& parts) {
  constexpr static CharSet kStringChars = ~CharSet("\"");
  constexpr static CharSet kScalarChars = ~(kWhitespace + "\"{}[],:");
  std::size_t position = 0;
  bool is_in_string = false;
  for (const SecretFinding& finding : findings) {
    for (; position < finding.begin; ++position) is_in_string = is_in_string != (text[position] == '"');
    while (position < finding.end) {
      const std::size_t part_begin = position;
      position = is_in_string ? kStringChars.skip(text, part_begin, finding.end - part_begin)
                              : kScalarChars.skip(text, part_begin);
      if (position == part_begin) {
        is_in_string = is_in_string != (text[position++] == '"');
      } else if (is_in_string) {
        const char inner_quote = get_escape_depth(finding.quote) > 0 ? finding.quote : '\0';
        parts.push_back({part_begin, position, finding.rule, finding.name, inner_quote, finding.account});
      } else {
        parts.push_back(
            {kScalarChars.skip_back(text, part_begin), position, finding.rule, finding.name, '"'});
      }
    }
  }
}

}  // namespace tl::mask
