#include "mask/bound_values.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/code_fragments.hpp"
#include "mask/entropy.hpp"
#include "mask/languages/value_forms.hpp"
#include "mask/literals.hpp"
#include "mask/public_values.hpp"
#include "mask/scan.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

/// Returns whether `value` has the form of a generated key, which makes it secret even if `name` has low
/// sensitivity.
bool is_generated_key(const SecretName& name, std::string_view value) {
  if (name.topic == KeywordCategory::auth && is_base64_text(value)) return true;
  // An unqualified `key` is usually a map key, whose value is an id or a name.
  if (name.is_unqualified && name.topic == KeywordCategory::key_or_token && name.text.size() == 3 &&
      !name.is_query_parameter) {
    if (!kAlnum.matches_all(value) && !has_high_entropy_part(value.substr(kAlnum.skip(value, 0, 6))))
      return false;
    if (is_uuid(value)) return false;
  }
  if (name.sensitivity == NameSensitivity::opaque && (is_resource_name(value) || value.contains("sha256:")))
    return false;
  if (name.topic == KeywordCategory::session && is_mixed_case(name.text) && value.starts_with("ses"))
    return false;
  const EntropyStats stats = compute_entropy_stats(value);
  return is_opaque(value) && (stats.min_token_score > -24 || stats.max_token_size >= 20 || is_uuid(value) ||
                              name.sensitivity > NameSensitivity::opaque);
}

/// Matches a key that a person chose, under a name that also has other senses: `TOKEN=CopperHeron5182`.
bool is_chosen_key(const SecretName& name, std::string_view value, BindingKind binding_kind) {
  const bool is_environment_variable = binding_kind == BindingKind::config && name.text.ends_with("_KEY");
  const bool is_token = binding_kind >= BindingKind::code && equals_ignore_case(name.text, "token");
  return (is_environment_variable || is_token) && kAlnum.matches_all(value) && kDigit.count(value) >= 4 &&
         languages::classify_value(value) >= languages::ValueForm::strong;
}

/// Returns whether `value` is quoted as Markdown code, which is more often an identifier than a literal.
bool is_code_span(std::string_view text, const SecretName& name, const CandidateValue& value) {
  return value.is_quoted && get_char(text, value.begin - 1) == '`' &&
         get_char(text, kBlank.skip_back(text, value.begin - 1, 4) - 1) != '=' && name.end < value.begin;
}

/// Matches `name=` and `NAME=value`, which start another field.
bool starts_with_field_name(std::string_view value) {
  const std::string_view field_name = value.substr(0, kIdentifierChars.skip(value, 0));
  return get_char(value, field_name.size()) == '=' && field_name.size() >= 3 &&
         kBase64Padding.skip(value, field_name.size()) < value.size() && is_worded_text(field_name);
}

/// Matches a type that is named after the field: `signingKey: Secp256k1Key`.
bool is_type_of(const SecretName& name, std::string_view value) {
  return name.sensitivity != NameSensitivity::password && kUpper(value[0]) && kAlnum.matches_all(value) &&
         kLower(value.back()) && equals_ignore_case(get_last_word(value), get_last_word(name.text)) &&
         is_worded_text(value);
}

/// Distinguishes a password such as `hiddenDragon` from an identifier or a type name.
bool is_worded_password(std::string_view text, const SecretName& name, const CandidateValue& value) {
  if (name.sensitivity != NameSensitivity::password ||
      (name.is_verb && (!name.has_account_context() || value.text.contains('_'))))
    return false;
  return (get_char(text, value.end) != ';' || value.text.contains('_')) &&
         !(value.text.contains('_') && has_function_word(value.text)) &&
         !contains_ignore_case(value.text, name.text);
}

/// Returns whether `value` continues the text around a name that is only mentioned.
bool is_unrelated_text(std::string_view text, const SecretName& name, const CandidateValue& value,
                       BindingKind binding_kind) {
  const std::string_view content = value.text;
  const bool is_password_name = name.sensitivity == NameSensitivity::password;
  const bool is_markdown_code = is_code_span(text, name, value);
  if (value.is_quoted && !is_markdown_code && binding_kind >= BindingKind::code)
    return is_between_string_literals(content) || is_command_reference(content);
  if (has_pattern_syntax(content)) return true;
  if (is_markdown_code &&
      (is_password_name && !name.is_verb ? is_unambiguous_expression(content) : is_expression(content)))
    return true;
  // An environment variable's value is never code.
  const bool is_environment_variable =
      binding_kind == BindingKind::config && kConstantNameChars.matches_all(name.text);
  if (!is_environment_variable && (is_code_fragment(content) || is_type_of(name, content))) return true;
  if (binding_kind == BindingKind::code && get_char(text, value.end) == ',' && is_unclosed_call(content))
    return true;
  if (starts_with_field_name(content) && (binding_kind < BindingKind::code || content.contains('<')))
    return true;
  if (binding_kind == BindingKind::config && !is_markdown_code) return false;
  if (binding_kind < BindingKind::code && content.starts_with("--")) return true;
  // A long name with a keyword in the middle is a branch or a title.
  if (binding_kind == BindingKind::adjacent && name.sensitivity == NameSensitivity::opaque &&
      std::ranges::count(name.text, '-') >= 3 && !name.is_flag)
    return true;
  if (kBlank.matches_any(content))
    return !is_password_name || name.is_ambiguous ? binding_kind < BindingKind::code || is_markdown_code
                                                  : is_markdown_code && !is_passphrase_like(content);
  return kIdentifierChars.matches_all(content) && count_words(content) >= 2 && is_worded_text(content) &&
         !is_worded_password(text, name, value);
}

/// Returns whether `value` shows that an ambiguous name such as `pass` is used in another sense.
bool has_other_sense(const SecretName& name, std::string_view value, BindingKind binding_kind) {
  constexpr static WordSet kResultWords(
      "pass passed passing fail failed failing failure skip skipped warn warning success succeeded pending "
      "green red done all");
  const bool is_color = value.size() == 7 && value[0] == '#' && kHex.matches_all(value.substr(1));
  if (kResultWords(value) || is_color) return true;
  if (name.has_account_context() || !name.is_verb) return false;
  return (binding_kind < BindingKind::code && is_commit_hash(value)) ||
         (name.has_test_context() && !is_password_like(value));
}

bool is_secret_literal(const SecretName& name, const CandidateValue& value, BindingKind binding_kind) {
  const std::string_view text = value.text;
  const bool is_password_name = name.sensitivity == NameSensitivity::password;
  if (text.size() < (is_password_name ? 3U : 6U) ||
      (name.sensitivity == NameSensitivity::opaque && text.size() < 12))
    return false;
  const bool is_environment_variable =
      binding_kind == BindingKind::config && is_password_name && kConstantNameChars.matches_all(name.text);
  if (!value.is_quoted && (is_environment_variable ? is_unambiguous_expression(text) : is_expression(text)))
    return false;
  if (is_placeholder(text) || is_path_or_url(text)) return false;
  if (binding_kind == BindingKind::adjacent && is_resource_name(text)) return false;
  if (is_generated_key(name, text)) return true;
  if (name.sensitivity == NameSensitivity::opaque) return is_chosen_key(name, text, binding_kind);

  constexpr static CharSet kPlainPasswordChars = kAlnum + "!#$%@";
  const bool has_whitespace = kWhitespace.matches_any(text);
  if (kDigit.matches_all(text))
    return (binding_kind >= BindingKind::labeled || text.size() >= 20 || name.text == "PIN") &&
           text.size() >= (is_password_name && binding_kind != BindingKind::code ? 4 : 6);
  if (binding_kind == BindingKind::adjacent) {
    const bool is_hyphenated_passphrase =
        !has_whitespace && text.contains('-') && count_words(text) >= 4 && is_passphrase_like(text);
    if (is_hyphenated_passphrase && is_password_name && !name.is_ambiguous) return true;
    return !has_whitespace &&
           (is_password_name ? !name.is_ambiguous || kPlainPasswordChars.matches_all(text)
                             : text.size() >= 16 && !is_worded_text(text)) &&
           is_password_like(text);
  }
  // A weak password often repeats the user or service name: `POSTGRES_PASSWORD=postgres`.
  const bool is_weak_password =
      is_password_name && !name.is_ambiguous &&
      (is_environment_variable || (value.is_quoted && binding_kind >= BindingKind::code)) &&
      kLower.matches_all(text) && find_keyword_ending_at(text, text.size()) == nullptr &&
      !is_reserved_word(text);
  if (is_weak_password) return true;
  if (repeats_name(text, name.text) || is_reserved_word(text) || is_sentence(text)) return false;
  if (!is_password_name && text.size() < 8) return false;
  if (value.is_quoted) return binding_kind >= BindingKind::code || is_password_name || is_password_like(text);
  if (is_password_like(text)) return true;
  if (name.is_ambiguous && binding_kind != BindingKind::config) return false;
  // Kubernetes and cloud tools refer to a stored secret by its name.
  const bool is_secret_reference =
      name.is_flag || is_one_of(get_last_word(text), {"tls", "cert", "secret", "secrets", "credentials"});
  if (name.text == "secret" && is_secret_reference) return false;
  if (binding_kind == BindingKind::config) return kAlnum.matches_any(text) && text.size() >= 4;
  if (!is_password_name) return false;
  if (binding_kind == BindingKind::code) return text.contains('-') && is_passphrase_like(text);
  return is_passphrase_like(text) || (binding_kind == BindingKind::prose && is_compound_word_like(text));
}

}  // namespace

bool is_secret_value(std::string_view text, const SecretName& name, const CandidateValue& value,
                     BindingKind binding_kind) {
  return is_secret_literal(name, value, binding_kind) && !is_public_id(value.text) &&
         !is_unrelated_text(text, name, value, binding_kind) &&
         !(name.is_ambiguous && has_other_sense(name, value.text, binding_kind));
}

}  // namespace tl::mask
