#include "mask/shell/embedded_words.hpp"

#include "mask/chars.hpp"

namespace tl::mask::shell {
namespace {

constexpr std::size_t kMaxEmbeddedCommandBytes = 1024;
constexpr CharSet kCommandEndChars = kNewline + "|;&>)`";
constexpr CharSet kBareWordChars = ~(kCommandEndChars + kBlank + kQuote + "<");

/// Returns the position of the quote that closes the one at `open_position`, or npos if an outer string or
/// the line ends first.
std::size_t find_matching_quote(std::string_view text, std::size_t open_position) {
  const char quote = text[open_position];
  if (can_close_json_string(text, open_position)) return std::string_view::npos;
  for (std::size_t i = open_position + 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == quote) return i;
    if (kDoubleQuote(quote) && kDoubleQuote(text[i]) && get_escape_depth(text[i]) < get_escape_depth(quote))
      break;
  }
  return std::string_view::npos;
}

}  // namespace

EmbeddedCommand read_embedded_command(std::string_view text, std::size_t position,
                                      std::size_t anchor_position) {
  constexpr static CharSet kLessThan("<");
  constexpr static CharSet kBeforeQuotedWordChars = kBlank + "=<-";
  const std::size_t limit = position + kMaxEmbeddedCommandBytes;
  text = text.substr(0, limit);
  EmbeddedCommand command;
  while (!kCommandEndChars(get_char(text, position = kBlank.skip(text, position)))) {
    if (text[position] == '\\' && kNewline(get_char(text, position + 1))) {
      position = kNewline.skip(text, position + 1, 2);
    } else if (kQuote(text[position])) {
      const std::size_t end = kBeforeQuotedWordChars(get_char(text, position - 1))
                                  ? find_matching_quote(text, position)
                                  : std::string_view::npos;
      const std::string_view word = slice(text, position + 1, end);
      const bool is_outer_quote =
          end == std::string_view::npos ||
          (position < anchor_position && anchor_position < end && kBlank.matches_any(word));
      if (is_outer_quote && position > anchor_position) break;
      if (is_outer_quote) {
        command.words.clear();
      } else {
        command.words.push_back(word);
      }
      position = (is_outer_quote ? position : end) + 1;
    } else {
      const std::size_t end = (text[position] == '<' ? kLessThan : kBareWordChars).skip(text, position);
      std::string_view word = slice(text, position, end);
      if (const std::size_t flag_end = kBase64Url.skip(word, 0);
          word[0] == '-' && get_char(word, flag_end) == '=') {
        command.words.push_back(word.substr(0, flag_end));
        word.remove_prefix(flag_end + 1);
      }
      if (!word.empty()) command.words.push_back(word);
      position = end;
    }
  }
  // The last word can be incomplete.
  if (position >= limit && !command.words.empty()) command.words.pop_back();
  command.end = position;
  return command;
}

}  // namespace tl::mask::shell
