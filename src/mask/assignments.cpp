#include "mask/assignments.hpp"

#include "mask/accounts.hpp"
#include "mask/bindings.hpp"
#include "mask/bound_value_rules.hpp"
#include "mask/bound_values.hpp"
#include "mask/chars.hpp"
#include "mask/cookies.hpp"
#include "mask/entropy.hpp"
#include "mask/languages/references.hpp"
#include "mask/literals.hpp"
#include "mask/marker.hpp"
#include "mask/names.hpp"
#include "mask/prose_bindings.hpp"
#include "mask/scan.hpp"
#include "mask/tables.hpp"
#include "mask/values.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr WordSet kAuthSchemes(
    "bearer basic token bot apikey key negotiate ntlm oauth ssws jwt splunk sharedkey");

/// Extends an unquoted `value` to the end of its line if the words there form a passphrase. The result is
/// marked as quoted.
CandidateValue extend_to_passphrase(std::string_view text, const SecretName& name,
                                    const CandidateValue& value) {
  constexpr static CharSet kPassphraseChars = kLower + " ";
  const std::size_t end = kBlank.skip_back(text, kPassphraseChars.skip(text, value.begin, 256));
  const std::string_view words = slice(text, value.begin, end);
  const bool is_terminated =
      kNewline(get_char(text, end)) || can_close_json_string(text, end) || get_char(text, end) == '.';
  const std::size_t min_word_count = name.is_ambiguous                           ? 12
                                     : contains_ignore_case(name.text, "phrase") ? 3
                                                                                 : 4;
  if (value.is_quoted || end <= value.end || !is_terminated || count_words(words) < min_word_count)
    return value;
  if (is_sentence(words) || has_function_word(words)) return value;
  return {value.begin, end, words, true};
}

/// Returns the end of the unquoted `value`, shortened to the first delimiter of the enclosing syntax: JSON, a
/// URL query, a connection string or `${...}`.
std::size_t find_contextual_value_end(std::string_view text, const SecretName& name, const Binding& binding,
                                      const CandidateValue& value) {
  const std::string_view unquoted_text = slice(text, value.begin, value.end);
  std::size_t size = unquoted_text.size();
  if (binding.json_quote != 0) size = unquoted_text.find_first_of(",}]");
  if (get_char(text, name.end) == '%')
    size = std::min({unquoted_text.find("%26"), unquoted_text.find("%22"), unquoted_text.find("%20"),
                     unquoted_text.find('&')});
  const char previous_char = get_char(text, name.begin - 1);
  if (get_char(text, value.begin - 1) == '|') size = std::min(size, unquoted_text.find('|'));
  if (name.is_query_parameter) size = std::min(size, unquoted_text.find('&'));
  if (previous_char == ';') size = std::min(size, unquoted_text.find(';'));
  if (previous_char == '{' && get_char(text, name.begin - 2) == '$')
    size = std::min(size, unquoted_text.find('}'));
  return value.begin + std::min(size, unquoted_text.size());
}

/// Skips a type conversion around a string literal, as in `String::from("...")` or `[]byte("...")`.
std::size_t skip_conversion_call(std::string_view text, std::size_t position) {
  constexpr static CharSet kCalleeChars = kLetter + "[]:._";
  constexpr static WordSet kConversionFunctions("from string str byte bytes some");
  const std::size_t callee_begin = position + (has_at(text, position, "new ") ? 4 : 0);
  const std::size_t open_position = kCalleeChars.skip(text, callee_begin, 32);
  const bool is_literal_call =
      get_char(text, open_position) == '(' && kQuote(get_char(text, open_position + 1));
  const std::string_view callee_name = slice(text, callee_begin, open_position);
  const bool is_lookup = contains_ignore_case(callee_name, "get") ||
                         (callee_name.contains('.') && !callee_name.ends_with(".from"));
  return is_literal_call && kConversionFunctions(get_last_word(callee_name)) && !is_lookup ? open_position + 1
                                                                                           : position;
}

/// Matches the `key` of `{"key": ID, "value": ...}` and of `<li key="ID">`.
bool is_map_entry_key(std::string_view text, const SecretName& name, const CandidateValue& value) {
  constexpr static CharSet kFieldGapChars = kWhitespace + kQuote + ",";
  constexpr static WordSet kEntryFields("value values doc size lastmodified etag count title children");
  if (!equals_ignore_case(name.text, "key") || !kHex.matches_all(value.text)) return false;
  const std::size_t tag_begin = kAlnum.skip_back(text, name.begin - 1, 32);
  const bool is_attribute = get_char(text, name.begin - 1) == ' ' && get_char(text, tag_begin - 1) == '<';
  return is_attribute || kEntryFields(read_word(text, kFieldGapChars.skip(text, value.end, 32)));
}

/// Adds a finding and returns true if the value at `binding.value_position` is a secret.
bool match_bound_value(std::string_view text, const SecretName& name, const Binding& binding,
                       SecretFindings& findings) {
  if (binding.kind == BindingKind::none) return false;
  std::size_t position = binding.kind >= BindingKind::code
                             ? skip_conversion_call(text, binding.value_position)
                             : binding.value_position;
  // An authorization scheme such as `Bearer` or `Basic` is not masked.
  const std::size_t scheme_begin = kQuote.skip(text, position, 1);
  const std::size_t scheme_end = kBase64Url.skip(text, scheme_begin, 20);
  const std::string_view scheme_name = slice(text, scheme_begin, scheme_end);
  const bool has_scheme =
      get_char(text, scheme_end) == ' ' && !scheme_name.empty() &&
      (kAuthSchemes(scheme_name) || (name.topic == KeywordCategory::authorization &&
                                     (binding.kind != BindingKind::prose || kUpper(scheme_name[0])) &&
                                     (contains_only_words(scheme_name) || scheme_name.contains("HMAC"))));
  if (has_scheme) position = scheme_end + 1;
  // A scheme followed by `name=value` parameters has no single value to mask.
  if (const std::size_t equals_position = kLetter.skip(text, position, 16);
      has_scheme && get_char(text, equals_position) == '=' &&
      kUnquotedChars(get_char(text, equals_position + 1)) && get_char(text, equals_position + 1) != '=')
    return false;

  CandidateValue value = read_value(text, position);
  if (value.text.empty()) return false;
  const bool is_unquoted = !value.is_quoted;
  const std::size_t end = is_unquoted ? find_contextual_value_end(text, name, binding, value) : value.end;
  const bool is_shortened = end < value.end;
  if (is_shortened) value = {value.begin, end, slice(text, value.begin, end), false};
  // The ellipsis is not part of `value`, so `is_placeholder` cannot see that `ghp_...` is abbreviated.
  if (is_unquoted && has_at(text, value.end, "...") && contains_only_words(value.text) &&
      !kAlnum(get_char(text, value.end - 1)))
    return false;
  if (name.sensitivity == NameSensitivity::password &&
      (binding.kind >= BindingKind::labeled || name.is_ambiguous) && binding.json_quote == 0) {
    value = extend_to_passphrase(text, name, value);
  }
  const bool is_certain_secret =
      (has_scheme && is_base64_text(value.text)) || (is_unquoted && value.is_quoted);
  const BindingKind binding_kind = has_scheme ? std::min(binding.kind, BindingKind::labeled) : binding.kind;
  if (!is_certain_secret && !is_secret_value(text, name, value, binding_kind)) return false;
  if (binding.kind < BindingKind::code && !has_scheme &&
      languages::is_reference_in_sentence(text, name.begin, name.end, {value.begin, value.end, value.text}))
    return false;
  if (is_map_entry_key(text, name, value)) return false;
  // A masked JSON number must be quoted to remain valid JSON.
  const bool is_bare_scalar = is_unquoted && position == value.begin && !has_scheme;
  SecretFinding finding{value.begin, is_shortened ? end : find_full_value_end(text, value),
                        select_rule(text, name, value, binding_kind), name.text,
                        is_bare_scalar ? binding.json_quote : '\0'};
  if (name.is_query_parameter) set_account(text, {}, find_enclosing_url_host(text, name.begin), finding);
  if (name.text == "password" && kBlank(get_char(text, name.end)))
    set_netrc_account(text, name.begin, finding);
  findings.push_back(finding);
  return true;
}

/// Matches the elements of `keys = ["...", "..."]` as `BindingKind::adjacent` values, up to the first that is
/// not a secret.
void match_list_elements(std::string_view text, const SecretName& name, std::size_t position,
                         SecretFindings& findings) {
  for (char expected_delimiter = '['; get_char(text, position) == expected_delimiter;
       expected_delimiter = ',') {
    const std::size_t open_position = kWhitespace.skip(text, position + 1, 80);
    if (!kQuote(get_char(text, open_position)) ||
        !match_bound_value(text, name, {BindingKind::adjacent, open_position}, findings))
      return;
    position = findings.back().end + 1;
  }
}

void find_values_for_name(std::string_view text, SecretName name, SecretFindings& findings) {
  if (name.topic == KeywordCategory::auth || name.topic == KeywordCategory::login) {
    SecretName password_name = name;
    password_name.sensitivity = NameSensitivity::password;
    const bool can_be_credential_pair =
        name.topic == KeywordCategory::login || !has_any_at(name.text, 0, {"get", "Get", "check", "require"});
    if (can_be_credential_pair &&
        match_bound_value(text, password_name, parse_credential_pair_binding(text, name), findings))
      return;
  }
  switch (name.topic) {
    case KeywordCategory::login:
      // As in `vault login TOKEN`.
      if (const CandidateValue value = read_value(text, name.end + 1);
          get_char(text, name.end) == ' ' && value.text.size() >= 20 && is_mixed_case(value.text)) {
        match_bound_value(text, name, {BindingKind::adjacent, name.end + 1}, findings);
      }
      return;
    case KeywordCategory::identified:
      name.sensitivity = NameSensitivity::password;
      if (const Binding binding = parse_prose_binding(text, name);
          binding.value_position > name.end && get_char(text, binding.value_position) != '`') {
        const bool is_sql = name.text == "IDENTIFIED";
        if (is_sql || get_char(text, binding.value_position) == '\'')
          match_bound_value(text, name,
                            {is_sql ? BindingKind::config : BindingKind::adjacent, binding.value_position},
                            findings);
      }
      return;
    case KeywordCategory::query_parameter:
      if (!name.is_query_parameter && get_char(text, name.begin - 1) != ';' &&
          !contains_ignore_case(slice_before(text, name.begin, 300), "authorization"))
        return;
      [[fallthrough]];
    case KeywordCategory::session:
      if (get_char(text, name.end) != '=') return;
      break;
    default: break;
  }
  if (name.sensitivity >= NameSensitivity::secret) find_column_secrets(text, name, findings);
  const Binding binding = parse_binding(text, name);
  if (binding.kind >= BindingKind::labeled && get_char(text, binding.value_position) == '[')
    match_list_elements(text, name, binding.value_position, findings);
  if (match_bound_value(text, name, binding, findings)) return;
  if (binding.kind <= BindingKind::adjacent)
    match_bound_value(text, name, parse_prose_binding(text, name), findings);
}

}  // namespace

std::size_t find_named_value(std::string_view text, std::size_t keyword_end, const Keyword& keyword,
                             SecretFindings& findings) {
  if (slice_before(text, keyword_end - keyword.word.size(), kMarkerPrefix.size()) == kMarkerPrefix)
    return keyword_end;
  const SecretName name = parse_secret_name(text, keyword_end, keyword);
  if (name.sensitivity == NameSensitivity::none) return keyword_end;
  if (get_char(text, name.begin - 1) == ':' && slice_before(text, name.begin, 80).contains("arn:"))
    return keyword_end;
  const std::size_t initial_finding_count = findings.size();
  std::size_t scanned_end = keyword_end;
  if (name.topic == KeywordCategory::cookie) {
    const Binding binding = parse_binding(text, name);
    const std::size_t list_begin = can_close_json_string(text, binding.value_position)
                                       ? text.size()
                                       : kQuote.skip(text, binding.value_position, 1);
    if (binding.kind != BindingKind::none && list_begin < text.size())
      scanned_end = find_cookies(text, list_begin, findings);
    if (binding.kind != BindingKind::none && scanned_end <= list_begin)
      match_bound_value(text, name, binding, findings);
  } else {
    find_values_for_name(text, name, findings);
  }
  if (findings.size() > initial_finding_count && findings.back().begin < keyword_end + 200 &&
      !kNewline.matches_any(slice(text, keyword_end, findings.back().begin)))
    scanned_end = std::max(scanned_end, findings.back().end);
  // Back up by `kOverlapBytes`, because the scanned range may end with the next name.
  constexpr std::size_t kOverlapBytes = 40;
  return std::max(keyword_end, scanned_end - std::min(scanned_end, kOverlapBytes));
}

void find_field_value(std::string_view text, std::string_view field_name, SecretFindings& findings) {
  for (std::size_t end = field_name.size(); end > 1; --end) {
    const bool is_word_end =
        !kLetter(get_char(field_name, end)) || (kLower(field_name[end - 1]) && kUpper(field_name[end]));
    const Keyword* keyword = is_word_end ? find_keyword_ending_at(field_name, end) : nullptr;
    if (keyword == nullptr || keyword->category >= KeywordCategory::login ||
        keyword->category == KeywordCategory::query_parameter)
      continue;
    SecretName name = parse_secret_name(field_name, end, *keyword);
    const std::size_t space_position = text.find(' ');
    const std::size_t begin =
        space_position != std::string_view::npos && kAuthSchemes(text.substr(0, space_position))
            ? space_position + 1
            : 0;
    const CandidateValue value{begin, text.size(), text.substr(begin, 128), true};
    if (name.sensitivity != NameSensitivity::none && is_secret_value(text, name, value, BindingKind::code)) {
      return findings.push_back(
          {begin, text.size(), select_rule(text, name, value, BindingKind::code), field_name});
    }
  }
}

}  // namespace tl::mask
