#include "mask/languages/language_rules.hpp"

#include "base/unicode.hpp"
#include "mask/languages/characters.hpp"
#include "mask/languages/login_pairs.hpp"
#include "mask/languages/sentences.hpp"
#include "mask/names.hpp"

namespace tl::mask::languages {
namespace {

/// The maximum distance from the start of a name to the position that the scan reports.
constexpr std::size_t kMaxFragmentOffset = 18;
constexpr std::size_t kForwardPrefilterBytes = 110;
constexpr std::size_t kBackwardPrefilterBytes = 40;

/// Returns false if no letter touches a digit in the `kSize` bytes at `position`. The loop has a fixed length
/// and no branch, so that the compiler vectorises it.
template <std::size_t kSize>
bool can_contain_mixed_token(std::string_view text, std::size_t position) {
  if (position >= text.size() || text.size() - position <= kSize) return true;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data()) + position;
  const auto test_digit = [](std::uint8_t c) -> std::uint8_t {
    return static_cast<std::uint8_t>(c - '0') < 10;
  };
  const auto test_letter = [](std::uint8_t c) -> std::uint8_t {
    return static_cast<std::uint8_t>((c | 0x20) - 'a') < 26;
  };
  std::uint8_t has_pair = 0;
  for (std::size_t i = 0; i < kSize; ++i)
    has_pair |= (test_letter(bytes[i]) & test_digit(bytes[i + 1])) |
                (test_digit(bytes[i]) & test_letter(bytes[i + 1]));
  return has_pair != 0;
}

/// Returns whether a digit near [begin, end) on its line is part of a possible value. This rejects most
/// English prose before any word is looked up.
bool has_value_nearby(std::string_view text, std::size_t begin, std::size_t end, bool is_password) {
  constexpr static CharSet kSkippedChars = ~(kDigit + kNewline);
  constexpr static CharSet kPasswordChars = kAlnum + "!#$%&*+?@^~-_";
  if (!is_password && !can_contain_mixed_token<112>(text, begin - kBackwardPrefilterBytes)) return false;
  const CharSet& value_chars = is_password ? kPasswordChars : kAlnum;
  const std::size_t min_size = is_password ? 4 : 8;
  const auto is_in_value = [&](std::size_t i) {
    const std::string_view token =
        slice(text, value_chars.skip_back(text, i, 16), value_chars.skip(text, i, 16));
    // A short hexadecimal number is a commit, unless it starts a UUID.
    return token.size() >= min_size && (is_password || token.size() >= 12 || !kHex.matches_all(token) ||
                                        get_char(text, kHex.skip(text, i, 16)) == '-');
  };
  const std::size_t digit_end = kSkippedChars.skip_back(text, begin, kBackwardPrefilterBytes);
  if (kDigit(get_char(text, digit_end - 1)) && is_in_value(digit_end - 1)) return true;
  const std::string_view window = text.substr(0, end + kForwardPrefilterBytes / (is_password ? 1 : 2));
  for (std::size_t i = end; kDigit(get_char(window, i = kSkippedChars.skip(window, i)));
       i = kAlnum.skip(window, i)) {
    if (is_in_value(i)) return true;
  }
  return false;
}

/// Returns whether the word that ends at `end` is followed by prose rather than by source code.
bool is_followed_by_prose(std::string_view text, std::size_t end) {
  constexpr static CharSet kClosingChars(".,!?*`");
  constexpr static CharSet kOperatorChars("=:?|&+<>{!");
  const std::size_t position = kClosingChars.skip(text, end, 3);
  const char c = get_char(text, position);
  if (c == ' ') return !kOperatorChars(get_char(text, position + 1)) || has_at(text, position, " : ");
  return kNewline(c) || (static_cast<std::uint8_t>(c) >= 0xC2 && !kDoubleQuote(c)) ||
         has_at(text, end, "'s ") || (c == '\'' && kLower(get_char(text, position + 1)));
}

/// Returns the roles of an English name, or 0 if it is not the name of a secret in prose.
WordRoles classify_english_name(std::string_view text, const SecretName& name, const Keyword& keyword) {
  if (name.sensitivity == NameSensitivity::none || name.is_flag) return 0;
  if (keyword.word == "pin")
    return name.text == "PIN" || has_any_at(text, name.end, {" is ", " es "}) ? kCodeName : WordRoles{};

  switch (name.sensitivity) {
    case NameSensitivity::password: return keyword.word == "mnemonic" ? WordRoles{} : kPasswordName;
    case NameSensitivity::secret: return kSecretName;
    default: return kAmbiguousName;
  }
}

}  // namespace
}  // namespace tl::mask::languages

namespace tl::mask {

void LanguageRules::match_english_name(std::size_t end, const Keyword& keyword) {
  if (keyword.word == "auth") return;
  const bool is_login = keyword.category > KeywordCategory::key_or_token;
  const std::size_t begin = end - keyword.word.size();
  if (!languages::is_followed_by_prose(text_, end) && !(is_login && has_at(text_, end, ": "))) return;
  // "1Password" is a product.
  if (kDigit(get_char(text_, begin - 1))) return;
  const bool is_password =
      (keyword.category <= KeywordCategory::passphrase && keyword.word != "pass") || is_login;
  const bool is_foreign_sentence = is_password && !is_ascii(slice(text_, end, end + 2));
  if (!is_foreign_sentence && !languages::has_value_nearby(text_, begin, end, is_password)) return;
  if (is_login) return languages::find_login_secret(text_, begin, end, findings_);
  const SecretName name = parse_secret_name(text_, end, keyword);
  const languages::WordRoles roles = languages::classify_english_name(text_, name, keyword);
  if (roles == 0) return;
  const bool is_ambiguous_verb = keyword.word == "pass" && name.is_ambiguous;
  languages::find_sentence_secret(text_, {name.begin, end, roles, true, is_ambiguous_verb}, findings_);
}

void LanguageRules::match_name_range(std::size_t begin, std::size_t end) {
  const languages::Lexicon& lexicon = languages::get_name_lexicon();
  begin = languages::find_char_begin(text_, begin - std::min(begin, languages::kMaxFragmentOffset));
  std::size_t position = std::max(name_scan_end_, begin);
  while ((position = lexicon.find_candidate(text_, position, end)) < end) {
    const languages::Lexicon::Match match = lexicon.match_at(text_, position);
    if ((match.roles & languages::kLoginName) != 0) {
      languages::find_login_secret(text_, position, match.end, findings_);
    } else if ((match.roles & languages::kDefaultAccount) != 0) {
      languages::find_default_account_secret(text_, position, findings_);
    } else if (match.roles != 0) {
      languages::find_sentence_secret(text_, {position, match.end, match.roles}, findings_);
    }
    position = std::max(match.end, languages::read_folded_char(text_, position).end);
  }
  name_scan_end_ = position;
}

void LanguageRules::match_spaced_slash(std::size_t position) {
  languages::find_slash_pair_secret(text_, position, findings_);
}

}  // namespace tl::mask
