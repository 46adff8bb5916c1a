#include "mask/literals.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/code_fragments.hpp"
#include "mask/entropy.hpp"
#include "mask/marker.hpp"
#include "mask/names.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr WordSet kPlaceholderWords(
    "your yours yourpassword here example sample placeholder changeme changeit change replace replaceme "
    "insert "
    "enter paste redacted masked hidden removed omitted filtered todo tbd fixme dummy fake mock xxx xxxx "
    "xxxxx");
constexpr WordSet kReservedWords(
    "string str text bytes bytearray int integer number bool boolean char varchar any unknown object "
    "optional "
    "null nil none undefined void nullptr true false yes no on off required unset empty default self this "
    "new "
    "await async function func fn lambda def return const let var not typeof yield raise throw if case env "
    "include omit inherit auto enabled disabled ok set present missing invalid valid expired incorrect "
    "correct found error failed sensitive value input data name type arg args param prompt result "
    "flag option argument parameter switch field instead when which plain encrypted hashed hash generated "
    "write read always never same basic digest negotiate");
constexpr WordSet kFunctionWords(
    "a an the is are was were be been not no to of in on at for from with by or and if it its this that "
    "you we must should may can cannot will has have do does did as please invalid incorrect required "
    "missing failed error too used use");
/// Names of algorithms, encodings and types that end in a number.
constexpr WordSet kTechnicalTerms(
    "sha md base b utf aes rsa rc des argon pbkdf oauth x pkcs int uint u i float ipv ed hs rs es ps tls "
    "tlsv "
    "ntlmv v http rfc iso latin chacha blake wpa fido s ec python win cve gpio");
constexpr WordSet kFileExtensions(
    "txt json yaml yml toml env pem key crt p pfx jks py js ts tsx rb go rs java php sh md html conf cfg ini "
    "xml log gpg enc age pub c h cc cpp hpp jsx mjs cjs mdx jsonl css scss vue svelte swift kt cs sql tf csv "
    "png jpg jpeg gif svg webp pdf");
/// Identifiers that commonly occur in a member access chain such as `self.config.token`.
constexpr WordSet kReceiverNames(
    "self this config conf cfg settings options opts args params props env process os req request ctx data "
    "var local module values form body state input");

constexpr CharSet kWordChars = kLetter + "-_. ";
constexpr CharSet kMemberChainChars = kIdentifierChars + ".$";

bool has_word_like_entropy(std::string_view text) {
  const EntropyStats stats = compute_entropy_stats(text);
  return stats.entropy_score < (text.size() <= 6 ? 24 : 10) && stats.max_hex_token_size < 12;
}

/// Matches a sigil followed by a name: `$NAME`, `%NAME%`, `@name@`, but not the password `$ecret99`.
bool is_variable_reference(std::string_view value) {
  constexpr static CharSet kReferenceChars = kIdentifierChars + ".:->[]%@$";
  constexpr static CharSet kSigilChars("$%@");
  const std::string_view name = value.substr(1);
  if (!kSigilChars(value[0]) || !kReferenceChars.matches_all(name)) return false;
  if (kConstantNameChars.matches_all(name.substr(0, kIdentifierChars.skip(name, 0))) && name.size() > 2)
    return !is_random(name);
  return name.size() <= 3 || (kDigit.count(name) <= 1 && has_word_like_entropy(name));
}

bool is_template(std::string_view value) {
  if (has_any_at(value, 0,
                 {"&lt;", "${", "$(", "{{", "#{", "%(", "%{", "{%", "<%", "<?", "((", "ENC[", "ENC(", "/^",
                  "\\("})) {
    return true;
  }
  constexpr std::string_view kOpeningBrackets = "<{[(";
  constexpr std::string_view kClosingBrackets = ">}])";
  if (const std::size_t bracket_index = kOpeningBrackets.find(value[0]);
      bracket_index != std::string_view::npos) {
    if ((value.back() == kClosingBrackets[bracket_index] || !kDigit.matches_any(value)) && !is_opaque(value))
      return true;
  }
  for (const std::string_view opening : {"${", "#{", "{{", "$("}) {
    const std::size_t position = value.find(opening);
    if (position != std::string_view::npos && !is_opaque(value.substr(0, position)) &&
        value.find_first_of("})", position) != std::string_view::npos) {
      return true;
    }
  }
  return is_variable_reference(value) || (value.starts_with("__") && value.ends_with("__"));
}

bool is_filler(std::string_view value) {
  if (!kAlnum.matches_any(value) && (value.size() < 8 || !has_diverse_chars(value)) && (value[0] & 0x80) == 0)
    return true;
  const bool is_redacted = value.contains("****") || contains_ignore_case(value, "xxxxx") ||
                           value.contains("...") || value.contains("…") || value.contains("•") ||
                           value.ends_with("***");
  return is_redacted ? !is_opaque(value) || value.size() < 24 || value.contains("xxxxxxxx")
                     : value.find_first_not_of(value[0]) == std::string_view::npos;
}

/// Matches `your-key-here` and `changeme`, but not `YourMom1987` or `hiddenDragon`.
bool is_placeholder_phrase(std::string_view value) {
  constexpr static WordSet kFillerWords(
      "me my later now value values name id string text data real actual own com org");
  if (!has_matching_word(value, kPlaceholderWords)) return false;
  const bool has_reader_reference =
      has_matching_word(value, [](auto word) { return equals_ignore_case(word, "your") || word == "here"; });
  const bool has_secret_word = has_matching_word(value, is_secret_related_word);
  if (kDigit.count(value) >= 2) return has_reader_reference && has_secret_word;
  const bool begins_with_your = equals_ignore_case(value.substr(0, kLetter.skip(value, 0)), "your");
  return has_secret_word || begins_with_your || !has_matching_word(value, [](std::string_view word) {
           return !kPlaceholderWords(word) && !kFunctionWords(word) && !kFillerWords(word);
         });
}

bool is_version(std::string_view value) {
  constexpr static CharSet kRangeOperatorChars("^~>=v");
  const std::size_t major_begin = kRangeOperatorChars.skip(value, 0, 2);
  const std::size_t minor_begin = kDigit.skip(value, major_begin, 4) + 1;
  const std::size_t patch_begin = kDigit.skip(value, minor_begin, 4) + 1;
  return value.size() < 24 && minor_begin > major_begin + 1 && patch_begin > minor_begin + 1 &&
         get_char(value, minor_begin - 1) == '.' && get_char(value, patch_begin - 1) == '.';
}

bool has_file_extension(std::string_view value) {
  constexpr static CharSet kLineNumberChars = kDigit + ":-,*";
  const std::size_t dot_position = value.rfind('.');
  return dot_position != std::string_view::npos && kRunChars.matches_all(value.substr(0, dot_position)) &&
         kFileExtensions(slice(value, dot_position + 1, kLower.skip(value, dot_position + 1))) &&
         kLineNumberChars.matches_all(value.substr(kLower.skip(value, dot_position + 1))) &&
         has_word_like_entropy(value.substr(0, dot_position));
}

/// Matches `scope/package@1.2.3` and `owner/repository#12`.
bool is_package_or_issue(std::string_view value) {
  constexpr static CharSet kSlugChars = kUrlUnreserved + "/";
  const std::size_t slug_end = kSlugChars.skip(value, value.starts_with('@') ? 1 : 0);
  const std::string_view suffix = slice(value, slug_end + 1, value.size());
  if (get_char(value, slug_end) == '@') return is_version(suffix);
  return get_char(value, slug_end) == '#' && value.contains('/') && !suffix.empty() &&
         kDigit.matches_all(suffix);
}

/// Matches `user@10.0.0.5` and `user@host:/path`.
bool is_login_address(std::string_view value) {
  constexpr static CharSet kAddressChars = kDigit + ".";
  const std::size_t host_begin = kBase64Url.skip(value, 0) + 1;
  const std::string_view host = slice(value, host_begin, kUrlUnreserved.skip(value, host_begin));
  return get_char(value, host_begin - 1) == '@' &&
         ((kAddressChars.matches_all(host) && std::ranges::count(host, '.') == 3) ||
          has_any_at(value, host_begin + host.size(), {":/", ":~"}));
}

}  // namespace

bool is_placeholder(std::string_view value) {
  if (value.empty() || value.starts_with(kMarkerPrefix) || value.starts_with("-----BEGIN")) return true;
  if (is_template(value) || is_filler(value) || is_version(value)) return true;
  return is_placeholder_phrase(value) && !is_opaque(value);
}

bool is_path_or_url(std::string_view value) {
  constexpr static CharSet kPathChars = kRunChars + ":\\${}@*";
  if (has_file_extension(value) && value.contains(':')) return true;  // A source location.
  constexpr static CharSet kSchemeChars = kLower + "+-";
  const std::size_t scheme_end = kSchemeChars.skip(value, 0);
  if ((scheme_end > 1 && has_at(value, scheme_end, "://")) ||
      has_any_at(value, 0, {"arn:", "file:", "env:", "vault:"})) {
    return true;
  }
  if (value.starts_with("~/")) return true;
  if (!kPathChars.matches_all(value)) return false;
  const bool has_path_root = has_any_at(value, 0, {"/", "./", "../"}) || has_at(value, 1, ":\\");
  // One base64 value in 64 starts with a slash and must not be classified as a path.
  if (has_path_root && value.size() >= 20 && value.rfind('/') == 0 && kBase64.matches_all(value) &&
      is_opaque(value.substr(1)))
    return false;
  if (has_path_root)
    return !is_mixed_case(value) || trim_word_tokens(value).size() < value.size() || !is_random(value);
  if (has_file_extension(value)) return true;
  if (!value.contains('/')) return false;
  if (!kDigit.matches_any(value)) return has_word_like_entropy(value);
  // `pass/w0rd1` is a password, so a path with digits needs more evidence.
  return is_worded_text(value) ||
         (std::ranges::count(value, '/') >= 2 && !kUpper.matches_any(value) && has_word_like_entropy(value));
}

bool is_command_reference(std::string_view value) {
  return kBlank.matches_any(value) && (value.contains("://") || value.contains(" --")) &&
         is_worded_text(value.substr(0, value.find(' ')));
}

bool is_expression(std::string_view value) {
  constexpr static CharSet kPrefixOperatorChars("*&!(-+[{@:\\");
  constexpr static CharSet kExpressionChars = kMemberChainChars + "()[]{}<>-:,?!*&|+=;/";
  const std::size_t chain_begin = kPrefixOperatorChars.skip(value, 0, 3);
  const std::size_t end = kMemberChainChars.skip(value, chain_begin);
  const std::string_view chain = slice(value, chain_begin, end);
  if (chain.empty()) return !kAlnum.matches_any(value);
  if (!kExpressionChars.matches_all(value.substr(chain_begin)) || kDigit(chain[0]) ||
      !has_word_like_entropy(chain))
    return false;
  const std::string_view suffix = value.substr(end);
  if (is_fragmented(value)) return false;
  if (has_any_at(suffix, 0, {"(", "[", "<", "{", "->", "::", "?.", "!.", "!("})) return !is_random(value);
  // Passwords often end in two or more digits; identifiers rarely do.
  const bool has_numeric_suffix =
      end - kDigit.skip_back(value, end) >= 2 && !kTechnicalTerms(get_last_word(chain));
  if (has_numeric_suffix ||
      (!suffix.empty() && suffix != "?" && (!chain.contains('.') || has_high_entropy_part(value))))
    return false;
  if (chain_begin > 0) return true;
  if (chain.contains('.')) {
    return kUpper.matches_any(chain) || chain.contains('_') || count_words(chain) < 3 ||
           has_matching_word(chain, kReceiverNames) || has_matching_word(chain, is_secret_related_word);
  }
  if (chain.contains('_') && kConstantNameChars.matches_all(chain)) return true;
  if (!kDigit.matches_any(chain) || (!kLower(chain[0]) && is_worded_text(chain)))
    return count_words(chain) > 1 && is_secret_related_word(get_last_word(chain));
  return kLower(chain[0]) && count_words(chain) > 1 &&
         (is_secret_related_word(get_last_word(chain)) || get_last_word(chain) == "v");
}

bool is_unambiguous_expression(std::string_view value) {
  return is_expression(value) &&
         (value.find_first_of("([{_") != std::string_view::npos || has_matching_word(value, kReceiverNames) ||
          has_matching_word(value, is_secret_related_word));
}

bool is_reserved_word(std::string_view value) {
  const std::string_view word = value.substr(0, kLetter.skip(value, 0));
  if (word.size() == value.size() && (kReservedWords(word) || kFunctionWords(word))) return true;
  if (value.starts_with("0x") && value.size() <= 10) return true;
  if (word.size() <= 7 && kTechnicalTerms(word) && value.size() <= word.size() + 3) return true;
  constexpr static WordSet kTypeNameSuffixes(
      "str string type bytes array buffer element field input hash value text");
  return kUpper(value[0]) && kAlnum.matches_all(value) && kLower(value.back()) &&
         kTypeNameSuffixes(get_last_word(value));
}

bool repeats_name(std::string_view value, std::string_view name) {
  constexpr static CharSet kLabelChars = kWordChars + ":";
  if (!kLabelChars.matches_all(value)) return false;
  if (value.contains('_') && kConstantNameChars.matches_all(value)) return true;
  return !has_matching_word(value, [&](std::string_view word) {
    return word.size() > 1 && !is_secret_related_word(word) && !contains_ignore_case(name, word) &&
           !equals_ignore_case(word, "tls");
  });
}

bool is_sentence(std::string_view value) {
  constexpr static WordSet kMessageWords(
      "password passwords passphrase token key must should cannot please invalid incorrect required missing "
      "failed error wrong not too characters");
  if (!kBlank.matches_any(value)) return false;
  if (kBlank(value.front()) || kBlank(value.back()) || value.ends_with(':') || value.contains("%s"))
    return true;
  const bool is_message =
      has_matching_word(value, kMessageWords) || (kUpper(value[0]) && has_function_word(value));
  return is_message && !is_opaque(value.substr(value.rfind(' ') + 1));
}

bool has_function_word(std::string_view value) { return has_matching_word(value, kFunctionWords); }

bool contains_only_words(std::string_view value) {
  return kWordChars.matches_all(value) && has_word_like_entropy(value);
}

bool is_password_like(std::string_view value) {
  constexpr static CharSet kSymbolChars("!#$%*+@^&?");
  if (value.size() < 6 || !kLetter.matches_any(value) || is_expression(value)) return false;
  if (is_code_fragment(value) ||
      (kDigit.matches_any(value) && !kSymbolChars.matches_any(value) && is_worded_text(value)))
    return false;
  if (is_package_or_issue(value)) return false;
  if (is_opaque(value) || (value.size() >= 8 && is_random(value))) return true;
  if (is_fragmented(value) && value.size() >= 12 && kLetter.count(value) * 2 > value.size()) return true;
  if (value.starts_with("0x") && kHex.matches_all(value.substr(2))) return false;
  const std::size_t at_sign_position = value.find('@');
  const std::size_t dot_position = value.rfind('.');
  const bool is_email_address = at_sign_position < dot_position && dot_position != std::string_view::npos &&
                                kLower.matches_all(value.substr(dot_position + 1)) &&
                                value.size() - dot_position > 2 && has_word_like_entropy(value);
  const std::string_view stem = value.substr(0, kLetter.skip(value, 0));
  const bool is_technical_term = kTechnicalTerms(stem) && !kSymbolChars.matches_any(value) &&
                                 kAlnum.skip(value, 0) <= stem.size() + 5 && kUpper.count(value) < 8;
  if (is_email_address || is_technical_term || is_quantity(value) || is_login_address(value) ||
      value.find('=') < kBase64Padding.skip_back(value, value.size()) || value.starts_with("--") ||
      value.ends_with("'s"))
    return false;
  return kDigit.matches_any(value) || is_fragmented(value) ||
         (kSymbolChars.matches_any(value.substr(1, value.size() - 2)) && !value.contains("**"));
}

bool is_passphrase_like(std::string_view value) {
  return kWordChars.matches_all(value) && count_words(value) >= 3 && !is_expression(value) &&
         !has_matching_word(value,
                            [](std::string_view word) { return word.size() < 3 || kFunctionWords(word); });
}

bool is_compound_word_like(std::string_view value) {
  constexpr static WordSet kCommonSuffixes(
      "ed ing ly ble ive al ent ant ous ory ary ect ess ic ate ful ion ity ere ext ten ard ore mes ght ure "
      "ise ite ete ose ine ong ide ond een out ugh ays ead ues ers ons ld wn nt");
  if (value.size() < 9 || !kLetter.matches_all(value) || kUpper.matches_any(value.substr(1))) return false;
  return !kCommonSuffixes(slice_before(value, value.size(), 2)) &&
         !kCommonSuffixes(slice_before(value, value.size(), 3));
}

}  // namespace tl::mask
