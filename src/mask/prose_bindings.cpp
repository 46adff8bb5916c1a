#include "mask/prose_bindings.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/literals.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

/// Parses prose in which the value precedes the name: "Use X as the password", "X is the API key".
Binding parse_preceding_prose_binding(std::string_view text, const SecretName& name) {
  constexpr static CharSet kProseValueChars = ~(kWhitespace + kDoubleQuote);
  if (name.is_ambiguous) return {};
  std::size_t position = name.begin;
  for (int word_count = 0; word_count < 4 && get_char(text, position - 1) == ' '; ++word_count) {
    const std::size_t begin = kLetter.skip_back(text, position - 1, 16);
    const std::string_view word = slice(text, begin, position - 1);
    position = begin;
    if (word != "the" && word != "my" && word != "your" && word != "our") continue;
    // Accept "X for the ..." only for passwords: in "See COMMIT for the key", COMMIT is not the key.
    const bool has_for_preposition =
        name.sensitivity == NameSensitivity::password && slice_before(text, begin, 5) == " for ";
    if (!has_for_preposition && !is_one_of(slice_before(text, begin, 4), {" as ", " is "})) break;
    const std::size_t end = kDoubleQuote.skip_back(text, begin - (has_for_preposition ? 5 : 4), 1);
    return {BindingKind::adjacent, kProseValueChars.skip_back(text, end, kMaxScanBytes)};
  }
  return {};
}

}  // namespace

Binding parse_prose_binding(std::string_view text, const SecretName& name) {
  constexpr static WordSet kContinuationWords(
      "for of on in at from i we you they that here now should will must would has had to is was are be set "
      "changed reset updated rotated by with value");
  constexpr static WordSet kLinkingWords("is was are be by reads");
  constexpr static WordSet kChangeVerbs("set changed reset updated rotated change update");
  constexpr static WordSet kAdverbs("now still just currently actually simply probably password to");
  constexpr static CharSet kMarkupClosingChars("*`");
  std::size_t position = kMarkupClosingChars.skip(text, name.end, 3);
  bool has_change_verb = false;
  for (int word_count = 0; word_count < 8 && get_char(text, position) == ' '; ++word_count) {
    const std::size_t end = kUnquotedChars.skip(text, ++position, 48);
    std::string_view word = slice(text, position, end);
    const bool has_colon = word.ends_with(':');
    word.remove_suffix(has_colon ? 1 : 0);
    const bool is_arrow = !kLetter(get_char(word, 0)) && is_one_of(word, {"->", "→", "-", "—", "–"});
    if (word_count == 0 && !kContinuationWords(word) && !is_arrow) break;
    if (word.ends_with('.') || word.ends_with(',')) break;
    position = end;
    has_change_verb = has_change_verb || kChangeVerbs(word);
    const bool introduces_new_value =
        word == "to" &&
        (has_change_verb || has_matching_word(slice_before(text, name.begin, 32), kChangeVerbs));
    const bool is_passive_agent = equals_ignore_case(word, "by") && name.topic != KeywordCategory::identified;
    if (!has_colon && (!is_arrow || word_count > 0) && !introduces_new_value &&
        (!kLinkingWords(word) || is_passive_agent))
      continue;
    std::size_t value_position = kWhitespace.skip(text, end, 8);
    if (has_at(text, value_position, "set to ")) value_position += 7;
    if (const std::string_view adverb = read_word(text, value_position);
        kAdverbs(adverb) && get_char(text, value_position + adverb.size()) == ' ') {
      value_position += adverb.size() + 1;
    }
    if (value_position > end)
      return {word_count <= 4 && !name.is_ambiguous && !is_arrow ? BindingKind::prose : BindingKind::adjacent,
              value_position};
  }
  return parse_preceding_prose_binding(text, name);
}

bool is_flag_description(std::string_view text, const SecretName& name, std::size_t position) {
  constexpr static WordSet kDescriptionWords(
      "requires require expects needs takes accepts overrides sets specifies provides works applies exists "
      "options flags arguments parameters needed given provided passed specified supplied ignored deprecated "
      "supported only also now but then unless without via");
  constexpr static CharSet kFlagPrefixChars(" -");
  constexpr static CharSet kLowercaseWordChars = kLower + " ";
  const std::string_view word = read_word(text, position);
  const std::size_t word_end = position + word.size();
  if (kUnquotedChars(get_char(text, word_end)) && !has_any_at(text, word_end, {". ", ", "})) return false;
  const bool is_help_column = position > name.end + 1 && kUpper(get_char(word, 0)) &&
                              get_char(text, word_end) == ' ' && kLetter(get_char(text, word_end + 1));
  // In a command line, the program's name precedes the flag.
  const bool is_subject = !kAlnum(get_char(text, kFlagPrefixChars.skip_back(text, name.begin, 3) - 1));
  const std::string_view next_word = read_word(text, word_end + 1);
  const bool has_object =
      is_one_of(next_word, {"a", "an", "the"}) ||
      (is_subject && !next_word.empty() && has_at(text, word_end + 1 + next_word.size(), " ") &&
       has_function_word(slice(text, word_end, kLowercaseWordChars.skip(text, word_end, 32))));
  const bool is_inflected_verb =
      kLower.matches_all(word) && (word.ends_with('s') || word.ends_with("ed")) && has_object;
  return kDescriptionWords(word) || is_help_column || is_inflected_verb;
}

}  // namespace tl::mask
