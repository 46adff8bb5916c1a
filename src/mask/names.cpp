#include "mask/names.hpp"

#include "mask/chars.hpp"
#include "mask/scan.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr std::size_t kMaxNameBytes = 64;
constexpr CharSet kWordSeparators("-_. ");
constexpr CharSet kDash("-");
constexpr CharSet kClosingChars("`)");

/// Qualifiers that make "key" or "token" a secret.
constexpr WordSet kSecretKeyQualifiers(
    "api access secret private priv auth authentication authorization signing encryption encrypt enc "
    "decryption crypto cipher master license licence app application client account shared preshared admin "
    "service subscription consumer hmac jwt aes webhook deploy bot refresh bearer oauth personal security "
    "integration ingest sas registration management developer");
/// Qualifiers that give "key" or "token" a non-secret meaning.
constexpr WordSet kNonSecretKeyQualifiers(
    "primary foreign sort partition cache public pub publishable idempotency idempotence object row hash map "
    "index unique lookup translation message issue dedup dedupe lock host gpg pgp site correlation trace "
    "request file group shard range query page next continuation cursor pagination cancel cancellation "
    "design "
    "eos bos pad unk sep cls max input output start end stop css color change react restore entity event "
    "item node record commit build artifact etag bucket blob recv verifying kms task job thread topic "
    "routing");
/// Qualifiers after which "secret" refers to a stored secret by name.
constexpr WordSet kSecretReferenceQualifiers("existing pull tls is has no not");
/// Qualifiers after which "password" names an action or an option.
constexpr WordSet kActionQualifiers(
    "is has no show hide forgot use require requires ask prompt need needs allow enable invalid wrong "
    "incorrect missing empty weak toggle hashed");
/// Qualifiers that make "pass", "pw" or "pin" a password.
constexpr WordSet kAccountQualifiers(
    "db database ssh store key keystore truststore require user admin root smtp mail email ftp sftp proxy "
    "redis mysql pg postgres mongo sql ldap bind auth default wifi wpa vpn sudo become master login app api "
    "client server cert card sim security account my new old");
constexpr WordSet kNonPasswordQualifiers(
    "first second third last next single multi one two per render test tests compiler compile function "
    "module "
    "loop low high band must should will to all by gpio led clock old");
constexpr WordSet kPassphraseQualifiers("pass seed recovery secret mnemonic backup wallet");
/// Suffixes that do not change a name's sensitivity: `API_KEY_PROD`, `SECRET_KEY_BASE`.
constexpr WordSet kNeutralSuffixes(
    "prod production dev development staging stage test live local old new current previous value val base b "
    "v hex plain plaintext raw confirm confirmation again primary secondary backup data");
/// Suffixes of names that hold metadata about a secret: `API_KEY_ID`, `PASSWORD_FILE`.
constexpr WordSet kMetadataSuffixes(
    "id ids uid uuid guid name names file filename path dir url uri arn ref hash hashed digest sha md "
    "checksum fingerprint thumbprint type kind count length len size ttl expiry expires expiration at "
    "timeout lifetime prefix suffix field header label hint version policy env var endpoint algorithm alg "
    "format pattern regex provider store manager commit etag cache index alias pub public t");

std::string_view read_preceding_word(std::string_view text, std::size_t begin) {
  const std::size_t end = kDigit.skip_back(text, kWordSeparators.skip_back(text, begin, 1), 3);
  return slice(text, find_word_begin(text, end), end);
}

NameSensitivity classify_key_name(std::string_view qualifier, bool is_same_word, const SecretName& name,
                                  const Keyword& keyword) {
  if (name.text == "shared-key") return NameSensitivity::opaque;  // Also names a cache in CI workflows.
  if (kSecretKeyQualifiers(qualifier)) return NameSensitivity::secret;
  // The qualifier applies even as a separate word in prose: "primary key" is never a secret.
  if (kNonSecretKeyQualifiers(qualifier) ||
      (is_same_word && keyword.word == "key" && !kConstantNameChars.matches_all(name.text)))
    return NameSensitivity::none;
  const bool is_environment_variable = keyword.word == "token" && name.text.size() > keyword.word.size() &&
                                       kConstantNameChars.matches_all(name.text);
  return is_environment_variable && qualifier.size() > 1 && name.text.ends_with("TOKEN")
             ? NameSensitivity::secret
             : NameSensitivity::opaque;
}

/// `qualifier` is the word before `keyword`. `is_same_word` is true if no separator or case change is between
/// them.
NameSensitivity classify_name(const SecretName& name, const Keyword& keyword, std::string_view qualifier,
                              bool is_same_word) {
  const bool is_compound_name = name.text.size() > keyword.word.size();
  switch (keyword.category) {
    case KeywordCategory::password:
      return is_compound_name && kActionQualifiers(qualifier) ? NameSensitivity::opaque
                                                              : NameSensitivity::password;
    case KeywordCategory::short_password:
      if (kAccountQualifiers(qualifier) && !equals_ignore_case(qualifier, "old"))
        return NameSensitivity::password;
      return is_same_word || (is_compound_name && kNonPasswordQualifiers(qualifier))
                 ? NameSensitivity::none
                 : NameSensitivity::password;
    case KeywordCategory::passphrase:
      return keyword.word == "mnemonic" || kPassphraseQualifiers(qualifier) ? NameSensitivity::password
                                                                            : NameSensitivity::none;
    case KeywordCategory::secret:
      return is_compound_name && kSecretReferenceQualifiers(qualifier) ? NameSensitivity::opaque
                                                                       : NameSensitivity::secret;
    case KeywordCategory::key_or_token: return classify_key_name(qualifier, is_same_word, name, keyword);
    case KeywordCategory::opaque:
      return is_same_word || kNonSecretKeyQualifiers(qualifier) ? NameSensitivity::none
                                                                : NameSensitivity::opaque;
    case KeywordCategory::auth:
      if (is_same_word && qualifier.size() == 1) return NameSensitivity::none;  // OAuth
      return equals_ignore_case(qualifier, "master") ? NameSensitivity::password : NameSensitivity::opaque;
    case KeywordCategory::authorization:
    case KeywordCategory::bearer: return NameSensitivity::secret;
    default: return NameSensitivity::opaque;
  }
}

/// Sets the flags of `name` that tell which sense an ambiguous keyword has.
template <class WordPredicate>
bool has_word_near(const SecretName& name, const WordPredicate& is_expected_word) {
  constexpr static CharSet kNotWhitespace = ~kWhitespace;
  constexpr std::size_t kContextBytes = 48;
  const std::string_view text = name.enclosing_text;
  if (!name.is_ambiguous || name.sensitivity == NameSensitivity::none) return false;
  // The next word can be the value, which must not count as its own context.
  const std::size_t value_begin = kWhitespace.skip(text, kNotWhitespace.skip(text, name.end, 2), 2);
  const std::size_t value_end = kAlnum.skip(text, value_begin, kContextBytes);
  return has_matching_word(slice_before(text, name.begin, kContextBytes), is_expected_word) ||
         has_matching_word(slice(text, value_end, value_end + kContextBytes), is_expected_word);
}

}  // namespace

bool SecretName::has_account_context() const {
  constexpr static WordSet kAccountWords(
      "user username login account admin root email host ssh wifi credentials creds auth");
  return has_word_near(*this, kAccountWords);
}

bool SecretName::has_test_context() const {
  constexpr static WordSet kTestWords("fail failed fails failures skip skipped passed verdict score tests");
  return has_word_near(*this, kTestWords);
}

SecretName parse_secret_name(std::string_view text, std::size_t end, const Keyword& keyword) {
  const std::size_t keyword_begin = end - keyword.word.size();
  std::size_t token_begin = kBase64Url.skip_back(text, keyword_begin, kMaxNameBytes);
  if (slice(text, token_begin, keyword_begin).contains('-')) {
    const std::size_t word_start =
        skip_line_prefix(text, kRunChars.skip_back(text, token_begin, 2 * kMaxNameBytes), keyword_begin);
    token_begin = std::max(token_begin, word_start);
  }
  SecretName name{.begin = kDash.skip(text, token_begin), .end = kBase64Url.skip(text, end, kMaxNameBytes)};
  name.end = kDash.skip_back(text, name.end);
  if (const std::size_t suffix_end = kLower.skip(text, name.end + 1, 12);
      get_char(text, name.end) == '.' && get_char(text, suffix_end) == '=' &&
      kNeutralSuffixes(slice(text, name.end + 1, suffix_end))) {
    name.end = suffix_end;
  }
  if (has_at(text, name.end, " base") && keyword.word == "key") name.end += 5;
  name.text = slice(text, name.begin, name.end);
  name.topic = keyword.category;
  name.has_preceding_word = get_char(text, name.begin - 1) == ' ' && kLetter(get_char(text, name.begin - 2));
  name.is_query_parameter = get_char(text, name.begin - 1) == '?' || get_char(text, name.begin - 1) == '&';
  // A dash after a closing quote or bracket joins words: "`f()`-returns-secret".
  const bool is_hyphen = name.begin - token_begin == 1 && kClosingChars(get_char(text, token_begin - 1)) &&
                         kUnquotedChars(get_char(text, token_begin - 2)) &&
                         get_char(text, token_begin - 2) != '(';
  name.is_flag = name.begin > token_begin && name.begin - token_begin <= 2 && !is_hyphen;

  const std::size_t word_start = std::max(name.begin, find_word_begin(text, end));
  const bool is_same_word = word_start < keyword_begin;
  std::string_view qualifier =
      is_same_word ? slice(text, word_start, keyword_begin) : read_preceding_word(text, keyword_begin);
  // Remove the `D` of a Java system property flag, `-Dname=value`.
  if (qualifier.starts_with('D') && slice_before(text, qualifier.data() - text.data(), 2) == " -")
    qualifier.remove_prefix(1);
  name.is_unqualified =
      qualifier.empty() || (!is_same_word && name.text.size() == keyword.word.size() &&
                            get_char(text, name.begin - 1) == ' ' && get_char(text, name.end) == '=');
  name.sensitivity = classify_name(name, keyword, qualifier, is_same_word);
  name.is_ambiguous =
      (keyword.category == KeywordCategory::short_password && !kAccountQualifiers(qualifier)) ||
      keyword.word == "mnemonic";
  name.is_verb = name.is_ambiguous && (keyword.word == "pass" || keyword.word == "pin");
  if (name.is_ambiguous && keyword.word == "pin" && name.text.size() > 3)
    name.sensitivity = NameSensitivity::none;
  if (name.text == "1Password") name.sensitivity = NameSensitivity::none;

  // A non-neutral suffix after the keyword lowers the sensitivity.
  const std::string_view suffix = slice(text, end, name.end);
  if (has_matching_word(suffix,
                        [](std::string_view suffix_word) { return !kNeutralSuffixes(suffix_word); })) {
    const bool is_metadata = kMetadataSuffixes(get_last_word(suffix)) ||
                             name.sensitivity < NameSensitivity::secret || name.is_ambiguous;
    name.sensitivity = is_metadata ? NameSensitivity::none : NameSensitivity::opaque;
  }
  name.enclosing_text = text;
  return name;
}

bool is_secret_related_word(std::string_view word) {
  const Keyword* keyword = find_keyword_ending_at(word, word.size());
  return (keyword != nullptr && keyword->category != KeywordCategory::positional_arguments &&
          (keyword->word.size() == word.size() || equals_ignore_case(word, "apikey"))) ||
         kSecretKeyQualifiers(word) || kAccountQualifiers(word);
}

}  // namespace tl::mask
