#include "mask/random_text_rules.hpp"

#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/public_values.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kVariableRule{MarkerClass::assignment, "variable", RulePriority::position,
                                 Confidence::low};

/// Longer random text is nearly always encoded data.
constexpr std::size_t kMaxCredentialBytes = 200;

std::size_t get_offset(std::string_view text, std::string_view part) {
  return static_cast<std::size_t>(part.data() - text.data());
}

/// Returns whether a word on the same line, shortly before `position`, announces a credential.
bool follows_credential_word(std::string_view text, std::size_t position) {
  constexpr static WordSet kCredentialWords("secret password token credential credentials bearer apikey");
  const std::string_view line = slice(text, kNotNewline.skip_back(text, position, 48), position);
  return has_matching_word(line, kCredentialWords) || line.contains("AKIA");
}

/// Ids with a vendor prefix are usually shorter than keys, or single-case.
bool has_credential_format(std::string_view value) {
  constexpr static WordSet kCredentialPrefixWords("key apikey api sk secret token tok pat live test prod");
  const std::string_view random_part = trim_word_tokens(value);
  const std::size_t body_begin = kAlnum.skip_back(value, value.size());
  return has_matching_word(value.substr(0, std::min<std::size_t>(body_begin, 24)), kCredentialPrefixWords) ||
         (random_part.size() >= 32 && is_mixed_case(random_part));
}

}  // namespace

MaskRule select_random_text_rule(std::string_view text, std::string_view run, std::string_view value,
                                 std::string_view name, MarkerClass marker_class) {
  MaskRule rule = marker_class == MarkerClass::token ? kTokenRule : kHighEntropyRule;
  rule.confidence = Confidence::low;
  const std::size_t run_begin = get_offset(text, run);
  if (const std::string_view kind = identify_encoded_data(text, run_begin, name); !kind.empty()) {
    rule.kind = kind;
    return rule;
  }
  // A part of a longer run is a path segment or a fragment of encoded data. `A` encodes zero bytes.
  if (run.size() > kMaxCredentialBytes || value.contains("AAAAAAAA") || run.size() > value.size() + 4)
    return rule;
  if (follows_credential_word(text, run_begin) ||
      (marker_class == MarkerClass::token && has_credential_format(value)))
    rule.confidence = Confidence::medium;
  return rule;
}

MaskRule select_variable_rule(std::string_view text, std::string_view value, std::string_view name,
                              std::string_view separator) {
  constexpr static WordSet kPublicValueWords(
      "address addr nonce salt fake mock dummy sample example expected");
  MaskRule rule = kVariableRule;
  if (const std::string_view kind = identify_encoded_data(text, get_offset(text, value), name);
      !kind.empty()) {
    rule.kind = kind;
  } else if (separator.starts_with('=') && value.size() >= 20 && value.size() <= kMaxCredentialBytes &&
             is_mixed_case(value) && !has_matching_word(name, kPublicValueWords)) {
    rule.confidence = Confidence::medium;
  }
  return rule;
}

}  // namespace tl::mask
