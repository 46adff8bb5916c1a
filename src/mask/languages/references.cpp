#include "mask/languages/references.hpp"

#include <inplace_vector>

#include "base/unicode.hpp"
#include "mask/code_fragments.hpp"
#include "mask/entropy.hpp"
#include "mask/languages/phrases.hpp"
#include "mask/languages/reference_words.hpp"
#include "mask/words.hpp"

namespace tl::mask::languages {
namespace {

constexpr std::size_t kMaxContextBytes = 64;
constexpr std::size_t kMaxGapBytes = 160;
constexpr WordRoles kClauseEnd = kConjunction | kSentenceEnd;
constexpr WordRoles kIdentifiedNoun = kIdNoun | kEntityNoun;

struct ContextWord {
  std::string_view text;
  WordRoles roles = 0;            ///< Bits of `WordRole`.
  WordRoles reference_roles = 0;  ///< Bits of `ReferenceRole`.
  bool is_punctuation = false;
};

/// Each word has at least one byte.
using ContextWords = std::inplace_vector<ContextWord, kMaxGapBytes>;

ContextWords read_words(std::string_view text, std::size_t begin, std::size_t end) {
  ContextWords words;
  for (PhraseToken token{.end = begin};
       words.size() < kMaxGapBytes && !(token = read_token(text, token.end, end)).is_empty();) {
    words.push_back({slice(text, token.begin, token.end), token.roles,
                     get_reference_lexicon().match_at(text, token.begin).roles, token.weight == 0});
  }
  return words;
}

/// Returns the words before `position`, after the last conjunction or punctuation with one of
/// `boundary_roles`.
ContextWords read_words_before(std::string_view text, std::size_t position, WordRoles boundary_roles) {
  ContextWords words = read_words(text, find_window_begin(text, position, kMaxContextBytes), position);
  const auto boundary = std::ranges::find_last_if(words, [&](const ContextWord& word) {
    // Many copulas are prepositions or articles in another language.
    return (word.roles & boundary_roles & (word.is_punctuation ? ~0U : ~kCopula)) != 0;
  });
  if (!boundary.empty()) words.erase(words.begin(), boundary.begin() + 1);
  return words;
}

ContextWords read_clause_after(std::string_view text, std::size_t position) {
  ContextWords words = read_words(text, position, kNotNewline.skip(text, position, kMaxContextBytes));
  const auto ends_clause = [](const ContextWord& word) { return (word.roles & kClauseEnd) != 0; };
  words.erase(std::ranges::find_if(words, ends_clause), words.end());
  return words;
}

bool has_reference_role(std::span<const ContextWord> words, WordRoles roles) {
  return std::ranges::any_of(words,
                             [&](const ContextWord& word) { return (word.reference_roles & roles) != 0; });
}

bool has_id_form(std::string_view value) {
  return is_uuid(value) || is_commit_hash(value) || (value.size() >= 16 && kHex.matches_all(value));
}

/// Matches `SignupStep2` and `md5Crypt`. A password usually ends in a longer number or has a symbol.
bool has_identifier_form(std::string_view value) {
  return kIdentifierChars.matches_all(value) && kLetter(value[0]) && count_words(value) >= 2 &&
         value.size() - kDigit.skip_back(value, value.size()) <= 2 && !is_random(value) &&
         !is_fragmented(value) && compute_entropy_stats(value).entropy_score < 0;
}

/// Returns whether `words` start with a word that attaches them to the preceding noun.
bool starts_with_connector(std::span<const ContextWord> words) {
  // The "s" of an English possessive is a preposition in Czech.
  if (words.empty() || words[0].text == "s") return false;
  return (words[0].roles & (kPossessive | kInstrumental | kLocative)) != 0 ||
         (words[0].reference_roles & kRelativeMarker) != 0 ||
         (words[0].text.ends_with("ing") && words.size() > 1 && (words[1].roles & kFiller) != 0);
}

/// Returns whether `clause`, which precedes a name, starts with a noun that the name only qualifies: "the
/// hash of the", "the last commit that changed the". Without a verb after the name, the clause can be an
/// imperative, so only a noun that names an id counts.
bool has_other_subject(std::span<const ContextWord> clause, bool has_verb) {
  constexpr std::size_t kMaxSubjectWords = 3;
  const bool has_article = !clause.empty() && (clause[0].roles & kFiller) != 0;
  for (std::size_t i = 0; i < std::min(clause.size(), kMaxSubjectWords); ++i) {
    const ContextWord& word = clause[i];
    if ((word.roles & kFiller) != 0) continue;
    const bool is_known_noun = (word.reference_roles & (has_verb ? kIdentifiedNoun : kIdNoun)) != 0;
    if ((word.reference_roles & kValueNoun) != 0 ||
        (!is_known_noun && (word.roles & ~(kMetadataNoun | kResourceNoun)) != 0))
      return false;
    if ((is_known_noun || (has_verb && has_article)) && starts_with_connector(clause.subspan(i + 1)))
      return true;
  }
  return false;
}

/// Matches "X is the token fix" and "see X for the password".
bool is_preceding_reference(std::string_view text, std::size_t name_begin, std::size_t name_end,
                            const Literal& value) {
  if (follows_reference_word(text, value)) return true;
  if (!has_id_form(value.text) && !has_identifier_form(value.text)) return false;
  const ContextWords clause = read_clause_after(text, name_end);
  const bool is_modifier =
      !clause.empty() && (has_at(text, name_end, "'s ") || (clause[0].roles & kMetadataNoun) != 0 ||
                          (clause[0].reference_roles & (kIdentifiedNoun | kActivityNoun)) != 0);
  return is_modifier || (is_commit_hash(value.text) && slice(text, value.end, name_begin).contains(" for "));
}

bool is_following_id(std::string_view text, std::size_t name_begin, std::size_t name_end,
                     const Literal& value, const ContextWords& gap) {
  const bool has_link = !gap.empty() && (gap.back().roles & (kCopula | kTargetMarker)) != 0;
  const bool has_verb = has_link && !gap.back().is_punctuation;
  if (!gap.empty()) {
    if (!has_link && (gap.back().reference_roles & (kIdentifiedNoun | kAgentMarker)) != 0) return true;
    if (gap.back().text == "not") return true;
    // "token handling: X", but not "password reset to X".
    const ContextWord& head = gap[has_at(text, name_end, "'s ") && gap.size() > 1 ? 1 : 0];
    const bool is_new_value = (gap.back().roles & (kTargetMarker | kLocative)) == kTargetMarker ||
                              has_reference_role(gap, kValueNoun);
    const bool is_owned = &head != gap.data() && head.reference_roles != 0;
    if (!is_new_value && (is_owned || (head.reference_roles & (kIdNoun | kActivityNoun)) != 0)) return true;
  }
  const ContextWords clause = read_words_before(text, name_begin, kClauseEnd | kCopula);
  if (has_link && has_other_subject(clause, has_verb)) return true;
  if (has_link) return false;
  if (!clause.empty() && (clause.back().roles & kInterrogative) != 0) return true;
  // Secret managers report a stored secret by its id: "secret X was not found".
  if (gap.empty() && equals_ignore_case(slice(text, name_begin, name_end), "secret") &&
      has_reference_role(read_clause_after(text, value.end), kLifecycleVerb))
    return true;
  if (!is_commit_hash(value.text)) return false;
  // A list of commits has the hash after the subject.
  return has_reference_role(read_words_before(text, name_begin, kSentenceEnd), kCommitWord);
}

bool is_following_identifier(std::string_view text, const Literal& value, const ContextWords& gap) {
  if (has_reference_role(gap, kHandlingVerb | kAgentMarker)) return true;
  // The verb comes last in German, Turkish, Japanese and Korean.
  const ContextWords clause = read_clause_after(text, value.end);
  const bool has_ascii_link = !gap.empty() && (gap.back().roles & kCopula) != 0 && is_ascii(gap.back().text);
  return !has_ascii_link && has_reference_role(clause, kHandlingVerb);
}

}  // namespace

bool is_reference_in_sentence(std::string_view text, std::size_t name_begin, std::size_t name_end,
                              const Literal& value) {
  if (value.text.empty()) return false;
  if (value.begin < name_begin) return is_preceding_reference(text, name_begin, name_end, value);
  const bool is_id = has_id_form(value.text);
  if ((!is_id && !has_identifier_form(value.text)) || value.begin > name_end + kMaxGapBytes) return false;
  const ContextWords gap = read_words(text, name_end, value.begin);
  return is_id ? is_following_id(text, name_begin, name_end, value, gap)
               : is_following_identifier(text, value, gap);
}

bool follows_reference_word(std::string_view text, const Literal& value) {
  const ContextWords clause = read_words_before(text, value.begin, kClauseEnd);
  if (clause.empty() || slice_before(text, value.begin, 3) == " / ") return false;
  const std::string_view prefix = text.substr(0, value.begin);
  if (prefix.ends_with("same as ") || prefix.ends_with("check with ")) return true;
  const WordRoles roles = clause.back().reference_roles;
  return (roles & kReferralWord) != 0 ||
         ((roles & kIdentifiedNoun) != 0 && (has_id_form(value.text) || kDigit.matches_all(value.text)));
}

}  // namespace tl::mask::languages
