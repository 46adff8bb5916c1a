#include "mask/bound_value_rules.hpp"

#include "mask/chars.hpp"
#include "mask/code_fragments.hpp"
#include "mask/cookies.hpp"
#include "mask/entropy.hpp"
#include "mask/literals.hpp"
#include "mask/public_values.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kPasswordRule{MarkerClass::assignment, "password", RulePriority::name};
constexpr MaskRule kSecretRule{MarkerClass::assignment, "secret", RulePriority::name};
constexpr MaskRule kAuthHeaderRule{MarkerClass::assignment, "authorization", RulePriority::name};
constexpr MaskRule kSignatureRule{MarkerClass::assignment, "signed-url", RulePriority::name};

MaskRule select_topic_rule(const SecretName& name) {
  switch (name.topic) {
    case KeywordCategory::authorization:
    case KeywordCategory::bearer: return kAuthHeaderRule;
    case KeywordCategory::query_parameter: return kSignatureRule;
    case KeywordCategory::session: return kCookieRule;
    default: return name.sensitivity == NameSensitivity::password ? kPasswordRule : kSecretRule;
  }
}

/// Matches test data, which repeats a short sequence or lists the alphabet.
bool is_repetitive(std::string_view value) {
  return value.size() >= 16 && (!has_diverse_chars(value) || value.substr(1).contains(value.substr(0, 12)) ||
                                value.contains("abcdefghijklmnopqrstuvwxyz"));
}

/// Matches an entry of a message catalog: `"password": "Mot de passe"`.
bool is_translated_label(const SecretName& name, std::string_view value) {
  constexpr static WordSet kTranslations(
      "senha wachtwoord parola salasana adgangskode passord heslo lozinka");
  const bool has_non_ascii_letter = std::ranges::any_of(value, [](char c) { return (c & 0x80) != 0; });
  return !kConstantNameChars.matches_all(name.text) && !kDigit.matches_any(value) &&
         (has_non_ascii_letter || (kUpper(value[0]) && (value.contains(' ') || kTranslations(value))));
}

/// Rates a generated value under a name that also has non-secret uses.
Confidence rate_opaque_name(const SecretName& name, std::string_view value, BindingKind binding_kind) {
  const std::string_view last_word = get_last_word(name.text);
  const auto is_named = [&](std::string_view word) { return equals_ignore_case(last_word, word); };
  // Session cookies are named `JSESSIONID` or `sessionid`, whereas `sessionId` is a record's id.
  if (name.topic == KeywordCategory::session)
    return is_uuid(value) || is_mixed_case(name.text) ? Confidence::low : Confidence::high;
  if (is_named("salt") || (kHex.matches_all(value) && value.size() < 20 && is_named("key")))
    return Confidence::low;
  if (is_named("keys") || is_named("tokens")) return Confidence::medium;
  if (!is_named("key") || kConstantNameChars.matches_all(name.text) || name.is_query_parameter)
    return Confidence::high;
  const bool can_be_id = is_uuid(value) || (kHex.matches_all(value) && value.size() != 32);
  const bool is_map_key = name.text.size() == 3 && binding_kind != BindingKind::prose;
  return can_be_id || is_map_key ? Confidence::medium : Confidence::high;
}

/// Rates a value that no operator or verb binds to its name, so that only its form indicates a secret.
Confidence rate_adjacent_value(std::string_view text, const SecretName& name, const CandidateValue& value) {
  const std::string_view content = value.text;
  // The value is alone on a line after its label.
  if (is_uuid(content) && name.sensitivity >= NameSensitivity::secret && get_char(text, name.end) == ':' &&
      kNewline(get_char(text, value.begin - 1)))
    return Confidence::high;
  // A parenthesis after a name usually has an id or a remark.
  if (get_char(text, kQuote.skip_back(text, value.begin, 1) - 1) == '(' || is_commit_hash(content) ||
      is_uuid(content))
    return Confidence::medium;
  const bool is_distinctive = is_opaque(content) || is_random(content) || is_fragmented(content) ||
                              (kDigit.count(content) >= 2 && (!name.is_verb || name.has_account_context() ||
                                                              (kUpper(content[0]) && kLower(content[1]))));
  return is_distinctive ? Confidence::high : Confidence::medium;
}

Confidence rate_value(std::string_view text, const SecretName& name, const CandidateValue& value,
                      BindingKind binding_kind) {
  const std::string_view content = value.text;
  if (is_repetitive(content)) return Confidence::medium;
  const Confidence max_confidence = name.sensitivity == NameSensitivity::opaque
                                        ? rate_opaque_name(name, content, binding_kind)
                                        : Confidence::high;
  if (binding_kind == BindingKind::adjacent)
    return std::min(max_confidence, rate_adjacent_value(text, name, value));
  if (name.sensitivity == NameSensitivity::opaque) return max_confidence;
  const bool is_distinctive = is_opaque(content) || is_password_like(content) || is_base64_text(content);
  const std::size_t word_count = kAlnum.matches_all(content) ? 1 : count_words(content);
  if (word_count >= 4) return Confidence::high;
  if (is_translated_label(name, content) && !is_random(content)) return Confidence::low;
  if (is_distinctive) return Confidence::high;
  if (name.is_ambiguous && !name.has_account_context())
    return kDigit.matches_all(content) ? Confidence::medium : Confidence::low;
  if (name.sensitivity == NameSensitivity::password)
    return binding_kind >= BindingKind::code || word_count >= 3 ? Confidence::high : Confidence::medium;
  // One or two words under a key's name are often a product name or a setting: `api_key: "local-model"`.
  return word_count >= 3 ? Confidence::high : Confidence::medium;
}

}  // namespace

MaskRule select_rule(std::string_view text, const SecretName& name, const CandidateValue& value,
                     BindingKind binding_kind) {
  MaskRule rule = select_topic_rule(name);
  rule.confidence = rate_value(text, name, value, binding_kind);
  if (name.topic == KeywordCategory::query_parameter || !is_opaque(value.text)) return rule;
  // Only "encrypted" in the name describes the value: `SIGNATURE_KEY` and `CERT_PASSWORD` are credentials.
  const bool is_encrypted = contains_ignore_case(name.text, "encrypted");
  if (const std::string_view kind = identify_encoded_data(text, value.begin, is_encrypted ? "encrypted" : "");
      !kind.empty() && (is_encrypted || kind != "encrypted")) {
    rule.kind = kind;
    rule.confidence = Confidence::low;
  }
  return rule;
}

}  // namespace tl::mask
