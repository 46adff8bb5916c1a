#include "mask/code_fragments.hpp"

#include <array>

#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/names.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr std::size_t kMaxWordedBytes = 128;

constexpr WordSet kTermsWithDigits(
    "int8 int16 int32 int64 int128 uint8 uint16 uint32 uint64 uint128 uint256 float32 float64 bytes32 u8 u16 "
    "u32 u64 u128 i8 i16 i32 i64 f32 f64 utf8 utf16 base32 base58 base64 base64url b64 md5 sha1 sha2 sha3 "
    "sha256 sha384 sha512 keccak256 blake2 blake2b blake3 crc32 aes128 aes256 chacha20 poly1305 argon2 "
    "argon2id pbkdf2 pkcs1 pkcs7 pkcs8 pkcs11 pkcs12 x509 ed25519 x25519 curve25519 ed448 secp256k1 "
    "secp256r1 p256 p384 hs256 rs256 es256 bip32 bip39 oauth1 oauth2 auth0 fido2 ssh2 http2 ipv4 ipv6 web3 "
    "libp2p p2p e2e i18n l10n a11y k8s s3 ec2 r2 boto3 sqlite3 python3 psycopg2 neo4j log4j win32 x64 x86 "
    "arm64 amd64 v1 v2 v3 v4");

/// Returns the range of the numbered term that contains the digit at `position`, or an empty view.
std::string_view find_numbered_term(std::string_view text, std::size_t position) {
  const std::size_t begin = find_word_begin(text, position);
  const std::size_t number_end = kDigit.skip(text, position);
  // The term can continue after its first number, as `secp256k1` and `e2e` do.
  const std::size_t letters_end = kUpper(get_char(text, position - 1)) && kUpper(get_char(text, number_end))
                                      ? number_end + 1
                                      : kLower.skip(text, number_end);
  for (const std::size_t end : {kDigit.skip(text, letters_end), number_end}) {
    if (kTermsWithDigits(slice(text, begin, end)) && !kLower(get_char(text, end)))
      return slice(text, begin, end);
  }
  return {};
}

/// Matches `name(`, `a.b[`, `name![` and `Type<`, where the name is worded text.
bool starts_with_call_or_generic(std::string_view value) {
  constexpr static CharSet kPrefixChars("*&(<");
  constexpr static CharSet kCalleeChars = kIdentifierChars + ".?:-";
  const std::size_t begin = kPrefixChars.skip(value, 0, 2);
  const std::size_t end = kCalleeChars.skip(value, begin);
  const std::string_view callee = slice(value, begin, end);
  if (callee.size() < 3 || !kLetter(callee[0]) || !is_worded_text(callee)) return false;
  if (has_any_at(value, end, {"&lt", "![", "!(", "()", "('", "(\"", "['", "[\""})) return true;
  if (get_char(value, end) == '[' && has_at(value, kDigit.skip(value, end + 1), "].")) return true;
  const bool has_closed_arguments = get_char(value, end) == '(' && value.substr(end).contains(')');
  return (has_closed_arguments && kLower(callee[0]) && (value.back() == ')' || callee.size() > 5)) ||
         (has_any_at(value, end, {"(", "<", ">"}) && is_worded_text(value) && count_words(value) > 1);
}

}  // namespace

bool is_worded_text(std::string_view text) {
  if (text.size() > kMaxWordedBytes) return false;
  std::array<char, kMaxWordedBytes> words{};
  std::ranges::copy(text, words.begin());
  std::size_t term_bytes = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!kDigit(words[i])) continue;
    const std::string_view term = find_numbered_term(text, i);
    if (term.empty()) return false;
    std::ranges::fill_n(words.begin() + (term.data() - text.data()), std::ssize(term), ' ');
    term_bytes += term.size();
  }
  const std::string_view remaining_text(words.data(), text.size());
  const EntropyStats stats = compute_entropy_stats(remaining_text);
  // A short term such as `u8` also occurs in random text, so the other words must then be unmistakable.
  const int max_score = term_bytes == 0 ? (text.size() <= 6 ? 24 : 0) : term_bytes > 3 ? 8 : -8;
  return stats.entropy_score < max_score && stats.max_hex_token_size < 12 && !is_fragmented(remaining_text);
}

bool has_pattern_syntax(std::string_view value) {
  if (has_any_at(value, 0, {".*", ".+", ").*", "(.*", "(.+", "[^", "([^"}))
    return value.find_first_of("/])") != std::string_view::npos && !is_fragmented(value);
  for (std::size_t i = 0; (i = value.find_first_of("[\\", i)) != std::string_view::npos; ++i) {
    if (has_any_at(value, i, {"[A-Z", "[a-z", "[0-9", "\\w+", "\\d+", "\\S+", "\\s*", "\\s+"})) return true;
  }
  return false;
}

bool is_code_fragment(std::string_view value) {
  if (has_any_at(value, 0, {"&lt;", "&amp;", "2>/", "2>&", ">/", "1>/"})) return true;
  if (const std::size_t link_position = std::min(value.find("]("), value.find("]["));
      link_position != std::string_view::npos &&
      (has_any_at(value, link_position + 2, {"http", "./", "../"}) || value.contains(".md") ||
       (link_position >= 4 && is_worded_text(value.substr(0, link_position)))))
    return true;
  // Minified code has no blank after a statement: `password=null;return`.
  for (const std::string_view constant : {"null", "None", "true", "false", "undefined"}) {
    if (value.starts_with(constant) && has_any_at(value, constant.size(), {",", ";", ")", "}"})) return true;
  }
  return starts_with_call_or_generic(value) || has_pattern_syntax(value);
}

bool is_unclosed_call(std::string_view value) {
  const std::size_t open_position = kUrlUnreserved.skip(value, 0);
  const std::string_view argument = slice(value, open_position + 1, value.size());
  return get_char(value, open_position) == '(' && kLower(get_char(argument, 0)) &&
         kUrlUnreserved.matches_all(argument) && is_worded_text(argument);
}

bool is_between_string_literals(std::string_view value) {
  constexpr static CharSet kLeadingOperators("+,)");
  constexpr static CharSet kTrailingOperators("+,([ ");
  if (has_any_at(value, 0, {"` + ", "' + "})) return true;
  return value.size() > 2 && kLeadingOperators(value.front()) && kTrailingOperators(value.back()) &&
         (value.starts_with(", ") || is_worded_text(value));
}

bool is_quantity(std::string_view value) {
  constexpr static CharSet kNumberChars = kDigit + "/.,";
  constexpr static CharSet kSymbolChars("!#$%*+@^&?");
  constexpr static WordSet kUnits("ns us ms s sec min h px kb mb gb kib mib gib bytes bits");
  const std::size_t digit_count = kDigit.skip(value, 0);
  if (digit_count == 0 || kSymbolChars.matches_any(value)) return false;
  return get_char(value, digit_count) == '-' || get_char(value, digit_count) == '.' ||
         (digit_count < 4 && kLower.matches_all(value.substr(digit_count))) ||
         kUnits(value.substr(kNumberChars.skip(value, 0)));
}

bool is_commit_hash(std::string_view value) {
  return kHex.matches_all(value) && kLower.matches_any(value) && !kUpper.matches_any(value) &&
         ((value.size() >= 7 && value.size() <= 12) || value.size() == 40);
}

bool is_resource_name(std::string_view value) {
  const bool has_uuid_suffix = is_uuid(slice_before(value, value.size(), 36));
  const std::size_t digest_begin = has_uuid_suffix ? value.size() - 36 : kHex.skip_back(value, value.size());
  const std::string_view words = value.substr(0, digest_begin);
  return value.size() - digest_begin >= 16 && words.ends_with('-') && count_words(words) >= 2 &&
         words.size() >= 12 && is_worded_text(words) && !has_matching_word(words, is_secret_related_word);
}

}  // namespace tl::mask
