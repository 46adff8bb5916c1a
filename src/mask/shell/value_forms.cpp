#include "mask/shell/value_forms.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/literals.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

constexpr std::size_t kMinValueBytes = 4;
constexpr std::size_t kMaxPassphraseBytes = 240;

constexpr WordSet kStatusWords(
    "error errors warning warn fatal exception traceback failed failure denied forbidden unauthorized "
    "unauthenticated refused timeout timed killed terminated aborted cancelled canceled interrupted usage "
    "done success successful successfully completed created updated deleted saved stored copied loading "
    "locked sealed exists found missing unset notset undefined empty unavailable unknown configured expired "
    "invalid required permission no not nothing output file directory command enter please logged signed");

bool is_passphrase(std::string_view value) {
  constexpr static CharSet kPassphraseChars = kLower + " ";
  return value.size() <= kMaxPassphraseBytes && kPassphraseChars.matches_all(value) &&
         is_passphrase_like(value) && count_words(value) >= 4 && !has_matching_word(value, kStatusWords);
}

/// Matches `NAME=value`, `{...}`, `Label:`, `a:b:c` and `sha256:...`.
bool has_structure(std::string_view value) {
  const std::size_t name_end = kBase64Url.skip(value, 0);
  if (get_char(value, name_end) == '=' && kBase64Padding.skip(value, name_end) < value.size() &&
      (kConstantNameChars.matches_all(value.substr(0, name_end)) ||
       contains_only_words(value.substr(0, name_end))))
    return true;
  const bool is_bracketed =
      has_any_at(value, 0, {"{", "[", "<", "("}) && std::string_view("}]>),").contains(value.back());
  return is_bracketed || kDoubleQuote.count(value) > 1 || value.ends_with(':') ||
         std::ranges::count(value, ':') > 1 || starts_with_any(value, {"sha256:", "sha512-", "age1", "#!"});
}

/// Distinguishes base64 that contains a slash from a path.
bool has_base64_form(std::string_view value) {
  if (value.starts_with("base64:")) return true;
  const std::string_view digits = value.substr(0, kBase64Padding.skip_back(value, value.size()));
  if (!kBase64.matches_all(digits) || !is_mixed_case(digits)) return false;
  return digits.size() < value.size() || digits.contains('+') || is_random(digits) ||
         (digits.size() % 4 == 0 && kUpper.count(digits) * 4 >= digits.size());
}

/// Matches a path, a host name, an email address, a file name or a date.
bool is_locator(std::string_view value) {
  constexpr static CharSet kLocatorChars = kBase64Url + "./:@";
  constexpr static CharSet kDateChars = kDigit + "-./:TZ";
  if (value.contains('/') && has_base64_form(value)) return false;
  if (is_path_or_url(value) || (value.contains('/') && kLocatorChars.matches_all(value))) return true;
  if (!kLocatorChars.matches_all(value)) return false;
  if (kDateChars.matches_all(value)) return !kDigit.matches_all(value) && !is_uuid(value);
  const std::string_view address = value.substr(0, value.find(':'));
  const std::size_t suffix_begin = kLower.skip_back(address, address.size(), 9);
  return suffix_begin < address.size() && get_char(address, suffix_begin - 1) == '.';
}

}  // namespace

ValueForm classify_value(std::string_view value) {
  if (value.size() < kMinValueBytes) return ValueForm::none;
  if (kWhitespace.matches_any(value)) return is_passphrase(value) ? ValueForm::words : ValueForm::none;
  const bool is_redacted = value.contains("...") || value.contains("…") || value.contains("***");
  if (is_redacted || has_structure(value)) return ValueForm::none;
  // A long generated password can contain the syntax of a template by chance.
  const bool is_generated = value.size() >= 24 && !value.contains('/') && is_random(value);
  if (is_locator(value) || (!is_generated && is_placeholder(value))) return ValueForm::none;
  if (is_opaque(value)) return ValueForm::key;
  if (value.starts_with("--") || is_reserved_word(value)) return ValueForm::none;
  const bool is_error_code = value.size() <= 14 && value[0] == 'E' && kConstantNameChars.matches_all(value);
  if (is_error_code) return ValueForm::none;
  const bool has_digit = kDigit.matches_any(value);
  if (!has_digit && (has_matching_word(value, kStatusWords) || repeats_name(value, {})))
    return ValueForm::none;
  if (!kLetter.matches_any(value))
    return value.size() >= 6 && kDigit.matches_all(value) ? ValueForm::words : ValueForm::none;
  if (value.size() >= 10 && has_digit && kUpper.matches_any(value) && kLower.matches_any(value))
    return ValueForm::key;
  return (has_digit && value.size() >= 6) || is_password_like(value) ? ValueForm::password : ValueForm::words;
}

}  // namespace tl::mask::shell
