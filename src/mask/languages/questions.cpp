#include "mask/languages/questions.hpp"

#include "mask/languages/characters.hpp"
#include "mask/languages/phrases.hpp"
#include "mask/languages/reference_words.hpp"

namespace tl::mask::languages {
namespace {

/// The maximum size of the text after a name that is only mentioned, and after one that is requested.
constexpr int kMaxWeightAfterMention = 25 * kWordWeight;
constexpr int kMaxWeightAfterRequest = 70 * kWordWeight;

struct Sentence {
  SecretRequest request;
  WordRoles roles = 0;
  bool has_own_noun = false;  ///< An interrogative precedes a word that is in no table.
  int weight = 0;
  std::size_t end = 0;
};

/// Returns whether the words after a name make it a modifier: "the token count", "密码的长度".
bool is_modifier(std::string_view text, const PhraseToken& name) {
  PhraseToken next = read_token(text, name.end, text.size());
  if (next.roles == 0 && next.begin == name.end + 1 &&
      equals_ignore_case(slice_before(text, name.end, 7), "the key"))
    return !next.is_empty();
  if ((next.roles & (kPostposition | kChangeVerb)) != 0 || has_at(text, name.end, "'s "))
    next = read_token(text, next.end, text.size());
  return (next.roles & kMetadataNoun) != 0 && (next.roles & kRequestWord) == 0;
}

/// Reads the sentence at `position`. A line that ends in a colon includes the list that follows it.
Sentence read_sentence(std::string_view text, std::size_t position) {
  Sentence sentence{.end = text.size()};
  // A noun before the name is the subject of the question: "Which commit changed the token?"
  bool has_other_subject = false;
  bool follows_noun = false;
  bool has_questioned_noun = false;
  WordRoles previous_roles = 0;
  std::size_t previous_begin = position;
  for (PhraseToken token{.end = position}; !(token = read_token(text, token.end, text.size())).is_empty();) {
    sentence.roles |= token.roles;
    sentence.weight += token.weight;
    if (token.roles == 0 && (sentence.roles & kInterrogative) != 0) sentence.has_own_noun = true;
    if ((token.roles & kSentenceEnd) != 0) {
      sentence.end = token.end;
      break;
    }
    const bool has_other_meaning =
        (token.roles & (kAmbiguousName | kCodeName)) != 0 && (previous_roles & kMetadataNoun) != 0;
    if ((token.roles & kAnySecretName) != 0 && !has_other_subject && !has_other_meaning &&
        !is_modifier(text, token)) {
      const bool is_qualified =
          (token.roles & kAmbiguousName) != 0 && (previous_roles & kSecretQualifier) != 0;
      sentence.request.name_roles |= is_qualified ? kSecretName : token.roles & kAnySecretName;
      sentence.request.name = slice(text, token.begin, token.end);
    }
    const bool is_questioned_noun = (previous_roles & kInterrogative) != 0 &&
                                    (token.roles & ~(kAccountNoun | kResourceNoun | kLoginName)) == 0;
    has_questioned_noun = has_questioned_noun || is_questioned_noun;
    follows_noun = follows_noun || is_questioned_noun || (token.roles & kMetadataNoun) != 0;
    // "the tenant for this key"
    if ((token.roles & kPossessive) != 0 && sentence.request.name_roles == 0) {
      follows_noun =
          follows_noun || (previous_roles & kAccountNoun) != 0 ||
          (get_reference_lexicon().match_at(text, previous_begin).roles & (kIdNoun | kEntityNoun)) != 0;
    }
    // Without a function word in between, the noun and the name form a compound: "the zip file password".
    constexpr WordRoles kFunctionRoles =
        kFiller | kPossessive | kLocative | kCopula | kChangeVerb | kPostposition;
    const bool is_cyrillic = (text[token.begin] & 0xFE) == 0xD0;
    has_other_subject =
        has_other_subject || (follows_noun && ((token.roles & kFunctionRoles) != 0 || is_cyrillic));
    if ((token.roles & kConjunction) != 0 || (token.weight == 0 && token.roles == kCopula) ||
        ((token.roles & kRequestWord) != 0 && !has_questioned_noun))
      has_other_subject = follows_noun = has_questioned_noun = false;
    previous_roles = token.roles;
    previous_begin = token.begin;
  }
  return sentence;
}

}  // namespace

SecretRequest parse_secret_request(std::string_view message) {
  SecretRequest request;
  int trailing_weight = 0;
  bool is_in_requested_list = false;
  bool has_other_question = false;
  for (std::size_t position = 0; position < message.size();) {
    const Sentence sentence = read_sentence(message, position);
    position = sentence.end;
    if (sentence.weight == 0) continue;
    const std::size_t text_end = kWhitespace.skip_back(message, std::min(position, message.size()));
    const bool is_label = read_previous_char(message, text_end) == ':';
    const bool is_request = (sentence.roles & kRequestWord) != 0;
    if (is_request) is_in_requested_list = is_label;
    const bool is_explicit = is_request || is_label || is_in_requested_list;
    if (sentence.request.name_roles != 0 && (is_explicit || !request.is_explicit)) {
      const WordRoles earlier_roles = request.is_explicit ? request.name_roles : 0;
      request = {sentence.request.name_roles | earlier_roles, sentence.request.name, is_explicit,
                 has_other_question && !is_explicit};
      trailing_weight = 0;
      continue;
    }
    trailing_weight += sentence.weight;
    // The reply may answer a later question about something else.
    const bool has_subject = (sentence.roles & (kMetadataNoun | kAccountNoun | kResourceNoun)) != 0;
    const bool has_implied_object = (sentence.roles & kInterrogative) != 0 && !sentence.has_own_noun;
    const bool refers_to_name = !has_subject && ((sentence.roles & kPronoun) != 0 || has_implied_object);
    if (is_request && refers_to_name) {
      request.is_explicit =
          request.is_explicit || (!request.is_superseded && trailing_weight <= 12 * kWordWeight);
    } else if (read_previous_char(message, text_end) == '?' && (has_subject || sentence.has_own_noun)) {
      has_other_question = true;
      request.is_superseded = !request.is_explicit;
      request.is_explicit = false;
    }
  }
  return trailing_weight <= (request.is_explicit ? kMaxWeightAfterRequest : kMaxWeightAfterMention)
             ? request
             : SecretRequest{};
}

}  // namespace tl::mask::languages
