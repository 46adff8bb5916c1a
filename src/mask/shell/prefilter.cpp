#include "mask/shell/prefilter.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/scan.hpp"
#include "mask/shell/output_lines.hpp"
#include "mask/shell/programs.hpp"
#include "mask/shell/value_forms.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

/// Enough for a client's header and a few lines.
constexpr std::size_t kMaxShortOutputBytes = 320;
/// The remainder of a longer call is usually a document or a script.
constexpr std::size_t kMaxSearchedCallBytes = 400;

class KeywordDetector final : public CandidateVisitor {
 public:
  void visit_keyword(std::size_t, const Keyword& keyword) override {
    has_keyword = has_keyword || keyword.category <= KeywordCategory::opaque ||
                  keyword.category == KeywordCategory::auth || keyword.category == KeywordCategory::bearer;
  }

  bool has_keyword = false;
};

bool has_trigger_word(std::string_view call) {
  constexpr static CharSet kNotLetter = ~kLetter;
  constexpr static WordSet kTriggerWords(
      "rand urandom random randomBytes getRandomValues SecureRandom RandomNumberGenerator keygen passgen "
      "keyvault "
      "keychain keepassxc kwallet reveal");
  KeywordDetector detector;
  scan_candidates(call, detector);
  if (detector.has_keyword) return true;
  call = call.substr(0, kMaxSearchedCallBytes);
  for (std::size_t begin = 0, end = 0; (begin = kNotLetter.skip(call, end)) < call.size();) {
    const std::string_view word = slice(call, begin, end = kLetter.skip(call, begin));
    const bool is_directory = get_char(call, end) == '/';
    if (word.size() > 1 && !is_directory &&
        (is_secret_program(word) || kTriggerWords(word) || word.ends_with("pwgen") ||
         has_any_at(word, 0, {"secret", "cred", "vault"})))
      return true;
  }
  return false;
}

/// Returns whether `word` can be a value that shares its line with other text.
bool is_inline_value(std::string_view word, ValueForm min_form) {
  constexpr static CharSet kRareInValues(".:/_-");
  const bool is_abbreviated_hash = word.size() < 12 && kHex.matches_all(word);
  if (word.size() < 8 || is_abbreviated_hash || kRareInValues.count(word) > 4 + word.size() / 16)
    return false;
  return (kDigit.matches_any(word) || kAlnum.skip(word, 0) >= 14) && classify_value(word) >= min_form;
}

bool can_short_output_contain_value(std::string_view output) {
  constexpr static CharSet kValueChars = ~(kWhitespace + kQuote + "=,");
  const std::vector<std::string_view> lines = split_output_lines(output);
  return std::ranges::any_of(lines, [](std::string_view line) {
    for (std::size_t begin = 0, end = 0; begin < line.size(); begin = end + 1) {
      const std::string_view word = slice(line, begin, end = kValueChars.skip(line, begin));
      if (is_inline_value(word, ValueForm::password)) return true;
    }
    return classify_value(slice(line, kQuote.skip(line, 0), kQuote.skip_back(line, line.size()))) !=
           ValueForm::none;
  });
}

bool can_contain_value(std::string_view output) {
  constexpr static CharSet kTrailingChars = kWhitespace + kQuote + "=,|}\xE2\x94\x82";  // Includes U+2502.
  // 0x92 is the last byte of the arrow after a line number.
  constexpr static CharSet kLastWordChars = ~(kWhitespace + kQuote + "=\x92");
  if (output.size() <= kMaxShortOutputBytes) return can_short_output_contain_value(output);
  while (!output.empty()) {
    const std::string_view line = take_line(output);
    const std::size_t end = kTrailingChars.skip_back(line, line.size());
    if (line.starts_with("{\"") ||
        is_inline_value(slice(line, kLastWordChars.skip_back(line, end, 64), end), ValueForm::key))
      return true;
  }
  return false;
}

}  // namespace

bool can_print_secret(std::string_view call, std::string_view output) {
  return has_trigger_word(call) && can_contain_value(output);
}

}  // namespace tl::mask::shell
