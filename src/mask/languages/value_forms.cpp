#include "mask/languages/value_forms.hpp"

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "mask/entropy.hpp"
#include "mask/languages/characters.hpp"
#include "mask/literals.hpp"
#include "mask/marker.hpp"
#include "mask/values.hpp"
#include "mask/words.hpp"

namespace tl::mask::languages {
namespace {

constexpr std::size_t kMaxLiteralBytes = 256;
constexpr CharSet kPasswordSymbols("!#$%&*+?@^~");
constexpr CharSet kCodeSyntax("()[]{}<>|\\=,;:/");

/// Algorithms, encodings and products whose names contain a number.
constexpr WordSet kNumberedTerms(
    "sha md base utf aes rsa des argon pbkdf oauth auth pkcs int uint float ipv tls tlsv ssl sslv ntlmv http "
    "rfc iso latin chacha poly blake wpa fido python win windows cve crc hmac curve secp nistp ecdsa ripemd "
    "keccak ubuntu debian centos rhel office microsoft node java php gpt log mysql postgres sqlite krb socks "
    "chrome firefox safari iphone pixel android error ldap saml bcrypt scrypt cp gcm cbc ext luks");
/// Words of identifiers that handle credentials.
constexpr WordSet kIdentifierWords(
    "password passwd pwd token key auth login user account credential credentials session hash hasher "
    "validate validator validation verify check get set is has create update reset encode encoder decode "
    "encrypt decrypt handle handler service manager controller provider helper util utils config policy form "
    "field input store client factory error exception model view page request response api");

/// Returns whether the character at `position` is a Latin or Cyrillic letter outside ASCII.
bool is_accented_or_cyrillic(std::string_view text, std::size_t position) {
  const auto lead = static_cast<std::uint8_t>(get_char(text, position));
  return (lead >= 0xC3 && lead <= 0xC8) || lead == 0xD0 || lead == 0xD1;
}

bool has_numbered_term(std::string_view value) {
  return has_matching_word(value, [&](std::string_view word) {
    const auto end = static_cast<std::size_t>(word.data() - value.data()) + word.size();
    // A short term occurs in random text by chance, though rarely at its start.
    return kDigit(get_char(value, kJoiners.skip(value, end, 1))) && kNumberedTerms(word) &&
           (word.data() == value.data() || (word.size() > 2 && !(is_fragmented(value) && is_random(value))));
  });
}

/// Matches `%s`, `%2$s` and the encoded newline `%0A`.
bool has_format_specifier(std::string_view value) {
  constexpr static CharSet kSpecifierChars = kDigit + "$.*-l";
  if (value.contains("%0A")) return true;
  const std::size_t position = value.find('%');
  return position != std::string_view::npos &&
         (position == 0 || !kAlnum(value[position - 1]) || kDigit.count(value) == 0) &&
         kLower(get_char(value, kSpecifierChars.skip(value, position + 1)));
}

/// Matches three or more groups of equal size: `7KQ2-M9XD-44TP`.
bool is_license_key(std::string_view value) {
  constexpr static CharSet kGroupChars = kUpper + kDigit;
  const std::size_t stride = kGroupChars.skip(value, 0) + 1;
  if (stride < 5 || stride > 7 || value.size() + 1 < 3 * stride || (value.size() + 1) % stride != 0)
    return false;
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (i % stride == stride - 1 ? value[i] != '-' : !kGroupChars(value[i])) return false;
  }
  return kDigit.matches_any(value) && kUpper.matches_any(value) && has_diverse_chars(value);
}

ValueForm classify_non_ascii_value(std::string_view value) {
  if (kCodeSyntax.matches_any(value) || kJoiners.matches_any(value) || has_format_specifier(value))
    return ValueForm::none;
  return kDigit.count(value) >= 2 && !kDigit(value[0]) && count_characters(value) >= 8 ? ValueForm::weak
                                                                                       : ValueForm::none;
}

ValueForm classify_value_without_digits(std::string_view value) {
  if (kLetter.matches_all(value)) return ValueForm::word;
  const bool is_passphrase = value.contains('-') && !kUpper.matches_any(value) && is_passphrase_like(value) &&
                             !has_matching_word(value, kIdentifierWords);
  return is_passphrase || (!value.contains('.') && is_password_like(value)) ? ValueForm::weak
                                                                            : ValueForm::none;
}

ValueForm classify_ascii_value(std::string_view value) {
  if (is_uuid(value) || (value.size() >= 16 && kHex.matches_all(value)))
    return has_diverse_chars(value) ? ValueForm::hexadecimal : ValueForm::none;
  const std::size_t digit_count = kDigit.count(value);
  const bool has_symbol = kPasswordSymbols.matches_any(value);
  if (digit_count == 0 && !has_symbol && !value.contains('-') && !kLetter.matches_all(value))
    return ValueForm::none;
  const bool has_both_cases = kLower.matches_any(value) && kUpper.matches_any(value);
  if (starts_with_any(value, {"1Password", "PKCS#", "SOCKSv"}) ||
      (!has_symbol && digit_count > 0 && value.size() < 32 && has_numbered_term(value)))
    return ValueForm::none;
  if (kCodeSyntax.matches_any(value.substr(0, kBase64Padding.skip_back(value, value.size())))) {
    if (digit_count == 0 || is_expression(value)) return ValueForm::none;
    if (has_both_cases && is_fragmented(value) && is_random(value)) return ValueForm::generated;
    return has_symbol && kAlnum(value[0]) && is_password_like(value) ? ValueForm::weak : ValueForm::none;
  }
  if (is_license_key(value)) return ValueForm::generated;
  if (value.size() >= 10 && is_random(value) && (has_both_cases || (digit_count > 0 && value.size() >= 16)))
    return ValueForm::generated;
  if (digit_count == 0) return classify_value_without_digits(value);

  const bool is_identifier =
      !has_symbol && digit_count <= 2 && count_words(value) > 1 && has_matching_word(value, kIdentifierWords);
  const bool is_constant_or_ticket = !kLower.matches_any(value) && kJoiners.matches_any(value);
  if (is_identifier || is_constant_or_ticket || kLetter.count(value) < 3) return ValueForm::none;
  if (value.size() >= 10 && kAlnum.matches_all(value) && has_both_cases) {
    if (value.size() >= 12 && compute_entropy_stats(value).entropy_score > 0) return ValueForm::generated;
    if (is_fragmented(value)) return ValueForm::strong;
  }
  if (!is_password_like(value)) return ValueForm::none;
  if (value.contains('.') && !has_symbol) return kUpper(value[0]) ? ValueForm::weak : ValueForm::none;
  const bool has_inner_digit = kDigit.matches_any(value.substr(0, kDigit.skip_back(value, value.size())));
  const bool is_strong =
      (has_symbol && (has_both_cases || !kJoiners.matches_any(value))) ||
      (has_both_cases && (digit_count >= (count_words(value) > 1 ? 2 : 4) || has_inner_digit));
  return is_strong && value.size() >= 8 ? ValueForm::strong : ValueForm::weak;
}

}  // namespace

ValueForm classify_value(std::string_view value) {
  if (value.size() < 4 || value.size() >= kMaxLiteralBytes) return ValueForm::none;
  if (kDigit.matches_all(value)) return ValueForm::number;
  if (kLower.matches_all(value.substr(1)) && kLetter(value[0]) && value.size() < 16) return ValueForm::word;
  if (!is_ascii(value)) return classify_non_ascii_value(value);
  const ValueForm form = classify_ascii_value(value);
  const bool is_reference = form > ValueForm::word &&
                            (is_placeholder(value) || is_path_or_url(value) || has_format_specifier(value));
  return is_reference ? ValueForm::none : form;
}

Literal find_literal(std::string_view text, std::size_t position, std::size_t end) {
  constexpr static CharSet kInitialChars = kAlnum + "!#$%&@^~/_<{[+";
  constexpr static CharSet kTrailingChars(".,;:?*");
  for (end = std::min(end, text.size()); position < end; ++position) {
    if (!kInitialChars(text[position]) && !is_accented_or_cyrillic(text, position)) continue;
    if (const std::size_t size = text[position] == '[' ? get_marker_size(text.substr(position)) : 0; size > 0)
      return {position, position + size, text.substr(position, size), true};
    // The leading punctuation of `--flag` and `.env` is part of the literal.
    const std::size_t prefix_begin = kJoiners.skip_back(text, position, 2);
    const std::size_t begin = kUnquotedChars(get_char(text, prefix_begin - 1)) ? position : prefix_begin;
    std::size_t literal_end = position;
    while (literal_end < text.size() && literal_end - begin < kMaxLiteralBytes) {
      const char c = text[literal_end];
      const bool is_accented = is_accented_or_cyrillic(text, literal_end);
      // An apostrophe joins a suffix to the value in Turkish and an article in French.
      if (!is_accented && ((c & 0x80) != 0 || !kUnquotedChars(c))) break;
      literal_end += is_accented ? 2 : 1;
    }
    if (!kAlnum.matches_all(slice(text, begin, literal_end))) {
      literal_end = kTrailingChars.skip_back(text, find_unquoted_value_end(text, begin, literal_end - begin),
                                             literal_end - begin);
    }
    if (literal_end > position) return {begin, literal_end, slice(text, begin, literal_end)};
  }
  return {end, end};
}

bool can_be_json_number(std::string_view text, const Literal& literal) {
  constexpr static CharSet kNumberChars = kDigit + "+-.eE";
  const std::size_t delimiter_position = kWhitespace.skip_back(text, literal.begin, 64) - 1;
  const char delimiter = get_char(text, delimiter_position);
  const bool follows_key =
      delimiter == ':' &&
      kDoubleQuote(get_char(text, kWhitespace.skip_back(text, delimiter_position, 64) - 1));
  return kNumberChars.matches_all(literal.text) && (follows_key || delimiter == ',' || delimiter == '[');
}

Literal find_preceding_literal(std::string_view text, std::size_t end, std::size_t limit) {
  constexpr static CharSet kSkippedChars = ~(kDigit + kNewline);
  constexpr static CharSet kLiteralChars = kAlnum + kPasswordSymbols + kJoiners + kCodeSyntax;
  const std::size_t digit_end = kSkippedChars.skip_back(text, end, limit);
  if (!kDigit(get_char(text, digit_end - 1))) return {};
  const Literal literal =
      find_literal(text, kLiteralChars.skip_back(text, digit_end, kMaxLiteralBytes), digit_end);
  return literal.end >= digit_end && literal.end <= end ? literal : Literal{};
}

}  // namespace tl::mask::languages
