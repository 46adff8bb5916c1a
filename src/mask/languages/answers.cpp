#include "mask/languages/answers.hpp"

#include <optional>

#include "base/text.hpp"
#include "mask/languages/characters.hpp"
#include "mask/languages/login_pairs.hpp"
#include "mask/languages/phrases.hpp"
#include "mask/languages/references.hpp"
#include "mask/languages/sentences.hpp"
#include "mask/literals.hpp"
#include "mask/marker.hpp"
#include "mask/words.hpp"

namespace tl::mask::languages {
namespace {

/// Only values that start within this many bytes of the answer are considered.
constexpr std::size_t kMaxAnswerOffset = 240;
constexpr std::size_t kMaxContextBytes = 48;
constexpr std::size_t kMaxPassphraseBytes = 256;

/// Returns whether the adjacent words make `value` something other than the secret: "it is in X", "user X".
bool has_other_role(std::string_view text, std::size_t begin, const Literal& value, ValueForm form) {
  const PhraseSummary prefix = summarize_phrase(
      text, std::max(begin, find_window_begin(text, value.begin, kMaxContextBytes)), value.begin);
  const WordRoles subject_roles =
      (prefix.last_roles & kCopula) != 0 ? prefix.previous_roles : prefix.last_roles;
  const PhraseToken next = read_token(text, value.end, value.end + 2);
  const bool is_new_value = (prefix.last_roles & kTargetMarker) != 0 &&
                            (prefix.all_roles & kChangeVerb) != 0 &&
                            (prefix.all_roles & (kResourceNoun | kAccountNoun)) == 0;
  if (form < ValueForm::strong && (prefix.last_roles & (kRoleMarker | kTargetMarker)) != 0 && !is_new_value)
    return true;
  if (form < ValueForm::generated && follows_reference_word(text, value)) return true;
  // After a first clause, the value is the object of some other verb: "there is none, it uses X".
  if (form == ValueForm::weak && prefix.last_roles == 0 && prefix.clause_weight > 0 &&
      prefix.clause_weight < prefix.weight)
    return true;
  // The value is the subject of a remark: "X is down".
  if (form == ValueForm::weak && has_at(text, value.end, " is ") &&
      read_token(text, next.end, next.end + 2).roles == 0)
    return true;
  if ((prefix.last_roles & kResourceNoun) != 0 && (prefix.all_roles & (kAnySecretName | kPossessive)) == 0)
    return true;
  // Hexadecimal digits in the middle of a clause are a commit or an id.
  const bool follows_word =
      prefix.clause_weight > 0 && (prefix.last_roles & (kCopula | kPronoun | kAnySecretName)) == 0;
  const bool precedes_word = next.weight > 0 && (next.roles & (kCopula | kConjunction)) == 0;
  if (form == ValueForm::hexadecimal &&
      (value.text.size() == 40 ? follows_word || next.weight > 0
                               : follows_word && (precedes_word || prefix.clause_weight > 2 * kWordWeight)))
    return true;
  return (subject_roles & (kMetadataNoun | kAccountNoun)) != 0 ||
         ((prefix.last_roles & (kLocative | kPossessive)) != 0 && (prefix.last_roles & kCopula) == 0 &&
          !is_new_value) ||
         (next.roles & (kMetadataNoun | kResourceNoun | kPostposition)) != 0 ||
         has_at(text, value.end, " / ");
}

/// `is_alone` is true if the answer has at most a few other words.
bool is_requested_form(const SecretRequest& request, std::string_view value, ValueForm form, bool is_alone) {
  const bool is_password = (request.name_roles & kPasswordName) != 0;
  const bool is_unambiguous = (request.name_roles & (kPasswordName | kSecretName)) != 0;
  if (request.is_superseded) return is_alone && form == ValueForm::generated;
  // "code" is usually source code.
  if (request.name_roles == kCodeName && form != ValueForm::number)
    return request.is_explicit && is_alone && form == ValueForm::generated;
  switch (form) {
    case ValueForm::none:
    case ValueForm::word: return false;
    case ValueForm::number:
      return request.is_explicit && is_alone &&
             ((request.name_roles & (kPasswordName | kCodeName)) != 0 || value.size() == 6);
    case ValueForm::weak:
      return request.is_explicit && is_alone &&
             (is_password || (is_unambiguous && kAlnum.matches_all(value)));
    case ValueForm::hexadecimal:
      return request.is_explicit || (is_alone && is_unambiguous && value.size() == 32);
    case ValueForm::strong:
      return request.is_explicit ? is_unambiguous || is_alone : is_alone && is_unambiguous;
    case ValueForm::generated: return request.is_explicit || is_alone;
  }
  return false;
}

/// Matches an answer that consists of one uncommon long word, or of four or more words that form no sentence.
bool is_bare_passphrase(std::string_view answer) {
  constexpr static CharSet kPassphraseChars = kLower + " ";
  if (answer.size() > kMaxPassphraseBytes || !kPassphraseChars.matches_all(answer)) return false;
  for (PhraseToken token; !(token = read_token(answer, token.end, answer.size())).is_empty();) {
    if (token.roles != 0) return false;
  }
  return answer.contains(' ') ? is_passphrase_like(answer) && count_words(answer) >= 4
                              : is_compound_word_like(answer) && !is_reserved_word(answer);
}

}  // namespace

void find_answer_secrets(std::string_view question, std::string_view text, std::size_t begin,
                         SecretFindings& findings) {
  const std::size_t limit = std::min(text.size(), begin + kMaxAnswerOffset);
  if (slice(text, begin, limit + kMarkerPrefix.size()).contains(kMarkerPrefix)) return;
  // Most answers have no candidate, so the question is parsed on first use.
  std::optional<SecretRequest> request;
  const auto get_request = [&] -> const SecretRequest& {
    if (!request) request = parse_secret_request(question);
    return *request;
  };
  const auto add_finding = [&](const LoginPair& pair, Confidence confidence) {
    findings.push_back({.begin = pair.password.begin,
                        .end = pair.password.end,
                        .rule = make_prose_rule(request->name_roles, confidence),
                        .account = pair.account});
  };

  if (const std::string_view answer = trim(text.substr(begin)); is_bare_passphrase(answer)) {
    const auto answer_begin = static_cast<std::size_t>(answer.data() - text.data());
    // The test for common words knows only English.
    const std::string_view name = get_request().name;
    if (request->is_explicit && (contains_ignore_case(name, "phrase") ||
                                 (equals_ignore_case(name, "password") && !answer.contains(' '))))
      add_finding({.password = {answer_begin, answer_begin + answer.size()}}, Confidence::medium);
    return;
  }
  std::optional<int> answer_weight;
  for (Literal literal{.end = begin}; !(literal = find_literal(text, literal.end, limit)).text.empty();) {
    LoginPair pair = split_login_pair(literal).value_or(LoginPair{.password = literal});
    if (!pair.account.empty() && classify_value(literal.text) == ValueForm::generated &&
        classify_value(pair.account) != ValueForm::word)
      pair = {.password = literal};
    const std::string_view value = pair.password.text;
    const ValueForm form = classify_value(value);
    if (form < ValueForm::number) continue;
    if (get_request().name_roles == 0) return;
    if (!answer_weight) answer_weight = summarize_phrase(text, begin, limit).weight;
    const int value_weight = summarize_phrase(text, literal.begin, std::min(limit, literal.end)).weight;
    const bool is_alone = *answer_weight - value_weight <= 5 * kWordWeight;
    // A value from the question is a choice among those that it offers.
    if (!is_requested_form(*request, value, form, is_alone) || has_other_role(text, begin, literal, form) ||
        (form < ValueForm::strong && question.contains(value)))
      continue;
    // Unless a secret was requested, a value that a sentence continues from is an id.
    if (!request->is_explicit && form == ValueForm::hexadecimal &&
        read_token(text, literal.end, literal.end + 2).weight > 0)
      continue;
    if (slice_before(text, literal.begin, 3) == " / ")
      pair.account = find_account_before_slash(text, literal.begin - 2);
    const bool is_certain = request->is_explicit && form >= ValueForm::hexadecimal &&
                            (request->name_roles & (kPasswordName | kSecretName)) != 0;
    add_finding(pair, is_certain ? Confidence::high : Confidence::medium);
  }
}

}  // namespace tl::mask::languages
