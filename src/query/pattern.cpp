#include "query/pattern.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::query {
namespace {

// Unlike `string_view::find`, `memmem` runs in linear time on any input.
std::size_t find_bytes(std::string_view text, std::string_view needle) {
  const void* match = ::memmem(text.data(), text.size(), needle.data(), needle.size());
  return match != nullptr ? static_cast<const char*>(match) - text.data() : std::string_view::npos;
}

std::string_view get_last_characters(std::string_view text, std::size_t count) {
  std::size_t start = text.size();
  while (start > 0 && count > 0) count -= is_continuation_byte(text[--start]) ? 0 : 1;
  return text.substr(start);
}

// Extracts the literals that every match of each top-level branch of a valid RE2 pattern must contain.
// Omitting a literal is safe, so groups and character classes are skipped.
class RequiredLiteralExtractor {
 public:
  static std::vector<std::vector<std::string>> extract(std::string_view source) {
    RequiredLiteralExtractor extractor(source);
    if (!source.contains("\\Q")) extractor.scan_pattern();
    return std::move(extractor.branches_);
  }

 private:
  explicit RequiredLiteralExtractor(std::string_view source) : remaining_(source) {}

  void scan_pattern() {
    for (int depth = 0; !remaining_.empty();) {
      const char32_t code_point = take_character(remaining_);
      const std::optional<char32_t> literal_code_point = consume_literal(code_point);
      if (literal_code_point && depth == 0) {
        append_character(current_literal_, *literal_code_point);
        continue;
      }
      // A quantifier can make the preceding character optional, even across flags, as in `a(?i)*`.
      if (code_point < 0x80 && std::string_view("?*+{(").contains(static_cast<char>(code_point))) {
        current_literal_.resize(current_literal_.size() - get_last_characters(current_literal_, 1).size());
      }
      flush_literal();
      if (code_point == '(') ++depth;
      if (code_point == ')') --depth;
      if (code_point == '|' && depth == 0) branches_.emplace_back();
    }
    flush_literal();
  }

  // Consumes the remainder of the token that starts with `code_point`. Returns its value if it is a literal.
  std::optional<char32_t> consume_literal(char32_t code_point) {
    if (code_point == '\\') return consume_escape();
    if (code_point == '[') skip_class();
    if (code_point == '{') skip_bytes(remaining_.find_first_not_of("0123456789,}"));
    const bool is_literal = code_point < 0x80
                                ? !std::string_view("[]{}()|?*+.^$").contains(static_cast<char>(code_point))
                                : is_caseless_letter(code_point);
    return is_literal ? std::optional(code_point) : std::nullopt;
  }

  std::optional<char32_t> consume_escape() {
    const char32_t code_point = take_character(remaining_);
    if (code_point < 0x80 && std::ispunct(static_cast<int>(code_point)) != 0) return code_point;
    if (code_point == 'x' || code_point == 'p' || code_point == 'P')
      skip_bytes(remaining_.starts_with('{') ? remaining_.find('}') : code_point == 'x' ? 2 : 1);
    if (code_point >= '0' && code_point <= '9') skip_bytes(remaining_.find_first_not_of("01234567"));
    return std::nullopt;
  }

  void skip_class() {
    if (remaining_.starts_with('^')) skip_bytes(1);
    if (remaining_.starts_with(']')) skip_bytes(1);
    while (!remaining_.empty() && !remaining_.starts_with(']')) {
      const std::size_t name_end =
          remaining_.starts_with("[:") ? remaining_.find(":]", 2) : std::string_view::npos;
      skip_bytes(name_end != std::string_view::npos ? name_end + 2 : remaining_.starts_with('\\') ? 2 : 1);
    }
    skip_bytes(1);
  }

  void skip_bytes(std::size_t count) { remaining_.remove_prefix(std::min(count, remaining_.size())); }

  void flush_literal() {
    if (!current_literal_.empty()) branches_.back().push_back(to_ascii_lowercase(current_literal_));
    current_literal_.clear();
  }

  std::string_view remaining_;
  std::string current_literal_;
  std::vector<std::vector<std::string>> branches_{1};
};

bool needs_json_escape(char byte) {
  return byte == '"' || byte == '\\' || static_cast<unsigned char>(byte) < ' ';
}

// Consumes and decodes one byte or one mandatory JSON escape sequence. `text` must not be empty.
char take_unescaped_byte(std::string_view& text) {
  constexpr std::string_view kLetters = "\"\\bfnrt";
  constexpr std::string_view kBytes = "\"\\\b\f\n\r\t";
  constexpr std::size_t kHexEscapeSize = 6;
  char byte = text.front();
  std::size_t size = 1;
  if (byte == '\\' && text.size() > 1 && kLetters.contains(text[1])) {
    byte = kBytes[kLetters.find(text[1])];
    size = 2;
  } else if (byte == '\\' && text.size() >= kHexEscapeSize && starts_with_any(text, {"\\u000", "\\u001"})) {
    const std::string_view digits = text.substr(2, 4);
    unsigned code_point = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), code_point, 16).ptr ==
        digits.data() + digits.size()) {
      byte = static_cast<char>(code_point);
      size = kHexEscapeSize;
    }
  }
  text.remove_prefix(size);
  return byte;
}

std::string unescape_json(std::string_view text) {
  std::string unescaped;
  unescaped.reserve(text.size());
  for (std::size_t escape_offset = 0; (escape_offset = text.find('\\')) != std::string_view::npos;) {
    unescaped += text.substr(0, escape_offset);
    text.remove_prefix(escape_offset);
    unescaped += take_unescaped_byte(text);
  }
  unescaped += text;
  return unescaped;
}

// Returns the suffix of `text` that follows the first `byte_count` bytes of `unescape_json(text)`.
std::string_view skip_unescaped_bytes(std::string_view text, std::size_t byte_count) {
  for (; byte_count > 0; --byte_count) take_unescaped_byte(text);
  return text;
}

// Splits `strings` at bytes that JSON escapes. Each part is identical in escaped and unescaped text.
std::vector<std::string> split_at_escaped_bytes(std::span<const std::string> strings) {
  std::vector<std::string> parts;
  for (std::string_view remaining : strings) {
    while (!remaining.empty()) {
      const std::size_t size = std::ranges::find_if(remaining, needs_json_escape) - remaining.begin();
      if (size > 0) parts.emplace_back(remaining.substr(0, size));
      remaining.remove_prefix(std::min(size + 1, remaining.size()));
    }
  }
  return parts;
}

void validate_pattern_source(std::string_view source) {
  if (source.empty()) throw Error("the search pattern is empty");
  if (to_valid_utf8(source) != source) throw Error("the search pattern is not valid UTF-8");
}

}  // namespace

SearchPattern SearchPattern::from_literal(std::string_view text) {
  validate_pattern_source(text);
  SearchPattern pattern;
  pattern.literal_ = to_lowercase(text);
  pattern.required_literals_.push_back(split_at_escaped_bytes({&pattern.literal_, 1}));
  return pattern;
}

SearchPattern SearchPattern::from_regex(std::string_view source) {
  validate_pattern_source(source);
  SearchPattern pattern;
  pattern.regex_.emplace(source, regex::Case::insensitive);
  for (const std::vector<std::string>& branch : RequiredLiteralExtractor::extract(source))
    pattern.required_literals_.push_back(split_at_escaped_bytes(branch));
  return pattern;
}

bool SearchPattern::matches(std::string_view text) const {
  if (regex_) return regex_->has_match(text);
  thread_local std::string lowercase_text;
  lowercase_text.clear();
  append_lowercase(lowercase_text, text);
  return find_bytes(lowercase_text, literal_) != std::string_view::npos;
}

bool SearchPattern::matches_unescaped(std::string_view text) const {
  return (regex_ || std::ranges::any_of(literal_, needs_json_escape)) && text.contains('\\') &&
         matches(unescape_json(text));
}

std::optional<std::string_view> SearchPattern::find_match(std::string_view text) const {
  if (regex_) return regex_->find(text).transform([](const regex::Match& match) { return match.text; });
  const std::string lowercase_text = to_lowercase(text);
  const std::size_t match_offset = find_bytes(lowercase_text, literal_);
  if (match_offset == std::string_view::npos) return std::nullopt;
  text.remove_prefix(
      truncate_to_characters(text, count_characters({lowercase_text.data(), match_offset})).size());
  return truncate_to_characters(text, count_characters(literal_));
}

std::string_view SearchPattern::locate_match(std::string_view text) const {
  if (const auto match = find_match(text)) return *match;
  const std::string unescaped = unescape_json(text);
  const auto match = find_match(unescaped);
  if (!match) return text.substr(0, 0);
  text = skip_unescaped_bytes(text, match->data() - unescaped.data());
  return text.substr(0, text.size() - skip_unescaped_bytes(text, match->size()).size());
}

Excerpt SearchPattern::make_excerpt(std::string_view text, std::size_t context_length) const {
  const std::string_view match = locate_match(text);
  const std::size_t match_offset = match.data() - text.data();
  return {get_last_characters(text.substr(0, match_offset), context_length), match,
          truncate_to_characters(text.substr(match_offset + match.size()), context_length)};
}

}  // namespace tl::query
