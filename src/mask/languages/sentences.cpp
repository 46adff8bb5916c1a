// No grammar is parsed. A value is masked if the sum of three kinds of evidence suffices: how unambiguous the
// name is, how the words between name and value link them, and the form of the value.
#include "mask/languages/sentences.hpp"

#include <optional>

#include "base/unicode.hpp"
#include "mask/entropy.hpp"
#include "mask/languages/characters.hpp"
#include "mask/languages/login_pairs.hpp"
#include "mask/languages/phrases.hpp"
#include "mask/languages/references.hpp"
#include "mask/languages/value_forms.hpp"
#include "mask/literals.hpp"
#include "mask/marker.hpp"
#include "mask/public_values.hpp"
#include "mask/values.hpp"
#include "mask/words.hpp"

namespace tl::mask::languages {
namespace {

constexpr std::size_t kMaxForwardBytes = 140;
constexpr std::size_t kMaxBackwardBytes = 64;
constexpr int kMaxLiteralCount = 12;

/// How the words between a name and a value relate them, in ascending order.
enum class LinkStrength {
  none,
  same_clause,
  adjacent,
  copula,
};

class SentenceMatcher {
 public:
  SentenceMatcher(std::string_view text, const ProseName& name, SecretFindings& findings)
      : text_(text), name_(name), findings_(findings) {}

  void match() {
    if (name_.roles == kCodeName && has_other_suffix()) return;
    if (!name_.is_english && match_assignment()) return;
    if (!match_following_value() && !name_.is_ambiguous_verb) match_preceding_value();
  }

 private:
  /// Matches `NAME=value` and `name = "value"`, in which even a dictionary word is a secret.
  bool match_assignment() {
    const std::size_t identifier_end = find_identifier_end();
    const std::size_t operator_position = kBlank.skip(text_, identifier_end, 4);
    if (get_char(text_, operator_position) != '=' || (name_.roles & kPasswordName) == 0 ||
        (summarize_phrase(text_, name_.end, identifier_end).all_roles &
         ~(kResourceNoun | kSecretQualifier | kDefaultAccount)) != 0)
      return false;
    const CandidateValue value = read_value(text_, kBlank.skip(text_, operator_position + 1, 4));
    const bool is_environment_variable = value.begin == identifier_end + 1 && kUpper(text_[name_.end - 1]);
    if (value.text.size() < 4 || value.text.size() < value.end - value.begin ||
        !(value.is_quoted || is_environment_variable) || kBlank.matches_any(value.text) ||
        is_placeholder(value.text) || is_path_or_url(value.text) || is_reserved_word(value.text) ||
        (!value.is_quoted && is_unambiguous_expression(value.text)) ||
        (classify_value(value.text) < ValueForm::number &&
         (summarize_phrase(text_, value.begin, value.end).all_roles & kAnySecretName) != 0))
      return false;
    add_finding({value.begin, value.end},
                classify_value(value.text) >= ValueForm::weak ? Confidence::high : Confidence::medium);
    return true;
  }

  /// Returns true if the name has a value after it, even one that is already masked.
  bool match_following_value() {
    const std::size_t limit = find_forward_limit();
    std::optional<Literal> fallback;
    Literal literal{.end = find_identifier_end()};
    for (int i = 0; i < kMaxLiteralCount; ++i) {
      literal = find_literal(text_, literal.end, limit);
      if (literal.is_marker) return true;
      if (literal.text.empty()) break;
      // The rest of an identifier or a path that contains the name is not a value.
      if (literal.begin == name_.end && kAlnum(text_[name_.end - 1])) continue;
      if (name_.is_english && !kDigit.matches_any(literal.text) &&
          is_ascii(slice(text_, name_.end, literal.begin)))
        continue;
      if (is_public_id(literal.text)) continue;
      if (can_be_json_number(text_, literal) && !is_json_key_of(literal)) break;
      const std::optional<LoginPair> pair = split_login_pair(literal);
      // A parenthesis after a name usually has an id or a remark.
      const bool is_parenthesized = get_char(text_, kQuote.skip_back(text_, literal.begin, 1) - 1) == '(';
      if (pair && is_parenthesized && literal.text.contains('#')) continue;
      const bool is_pair =
          pair && classify_value(pair->account) == ValueForm::word && (name_.roles & kPasswordName) != 0;
      const Literal value = is_pair ? pair->password : literal;
      const ValueForm form = classify_value(value.text);
      if (form == ValueForm::none || (is_pair && form < ValueForm::strong) ||
          (form == ValueForm::word && !is_quoted_word(literal)))
        continue;
      const PhraseSummary gap = summarize_phrase(text_, name_.end, literal.begin);
      const LinkStrength link = classify_link(gap, literal, form);
      if (!is_sufficient(link, form, gap, literal) ||
          is_reference_in_sentence(text_, name_.begin, name_.end, value))
        continue;
      if (link == LinkStrength::same_clause) {
        if (!fallback) fallback = value;
        continue;
      }
      const bool is_certain =
          (!is_parenthesized || ((name_.roles & kPasswordName) != 0 && form != ValueForm::hexadecimal)) &&
          form >= ValueForm::weak && (form > ValueForm::weak || link == LinkStrength::copula) &&
          (is_unambiguous(gap) || (form != ValueForm::strong && gap.weight <= kWordWeight) ||
           (link == LinkStrength::copula && is_token_statement(gap)));
      add_finding(value, is_certain ? Confidence::high : Confidence::medium);
      return true;
    }
    if (fallback) add_finding(*fallback, Confidence::medium);
    return fallback.has_value();
  }

  /// Matches "X is the password" and "use X as the key".
  void match_preceding_value() {
    const Literal value = find_preceding_literal(text_, name_.begin, kMaxBackwardBytes);
    const ValueForm form = classify_value(value.text);
    if (form < ValueForm::weak || can_be_json_number(text_, value)) return;
    // A comma can precede the copula: "X, that's the password".
    const std::size_t gap_begin = value.end + (has_at(text_, value.end, ", that") ? 1 : 0);
    const PhraseSummary gap = summarize_phrase(text_, gap_begin, name_.begin);
    const WordRoles next_roles = read_next_token(name_.end).roles;
    const WordRoles previous_roles = summarize_before(value.begin).last_roles;
    constexpr WordRoles kSeparatingRoles = kConjunction | kSentenceEnd | kMetadataNoun | kChangeVerb;
    if (gap.weight > 4 * kWordWeight || ((gap.all_roles | previous_roles) & kMetadataNoun) != 0 ||
        (next_roles & kMetadataNoun) != 0 || (previous_roles & (kAccountNoun | kResourceNoun)) != 0 ||
        (gap.all_roles & kSeparatingRoles) != 0)
      return;
    const bool is_password = (name_.roles & kPasswordName) != 0;
    // A colon or a dash after the value usually makes it a label, as in a log or a list of commits.
    const bool has_link = (gap.first_roles & (kCopula | kRoleMarker)) != 0 &&
                          read_next_token(gap_begin).weight > 0 &&
                          (gap.last_roles & (kPossessive | kInstrumental | kLocative)) == 0;
    const bool is_adjacent = !name_.is_english && is_password && gap.weight <= kWordWeight &&
                             (gap.all_roles & ~(kFiller | kTargetMarker)) == 0 && (next_roles & kCopula) == 0;
    const bool is_sufficient_form =
        form == ValueForm::weak
            ? is_password && (gap.first_roles & kRoleMarker) != 0 && kAlnum.matches_all(value.text)
        : form == ValueForm::hexadecimal ? has_link && (is_unambiguous(gap) || value.text.size() == 32)
                                         : has_link || is_adjacent;
    if (is_sufficient_form && (name_.roles & kCodeName) == 0 &&
        !is_reference_in_sentence(text_, name_.begin, name_.end, value))
      add_finding(value, has_link && is_unambiguous(gap) ? Confidence::high : Confidence::medium);
  }

  /// Matches `OTP_TIMEOUT`, `otpLength` and the ticket `OTP-1234`, but not `otp_code`.
  [[nodiscard]] bool has_other_suffix() const {
    const std::size_t suffix_begin = kJoiners.skip(text_, name_.end, 1);
    return kLetter(text_[name_.end - 1]) && kAlnum(get_char(text_, suffix_begin)) &&
           !equals_ignore_case(read_word(text_, suffix_begin), "code");
  }

  /// Returns the end of a suffix such as that of `SENHA_DB`, or the end of the name.
  [[nodiscard]] std::size_t find_identifier_end() const {
    return get_char(text_, name_.end) == '_' ? kIdentifierChars.skip(text_, name_.end, 32) : name_.end;
  }

  /// Returns the end of the name's line, or of the next non-empty line if the name's line ends in a colon.
  [[nodiscard]] std::size_t find_forward_limit() const {
    constexpr static CharSet kLabelPadding = kWhitespace + "*`";
    const std::size_t line_end = kNotNewline.skip(text_, name_.end, kMaxForwardBytes);
    if (read_previous_char(text_, kLabelPadding.skip_back(text_, line_end, 4)) != ':') return line_end;
    const std::size_t value_begin = kLabelPadding.skip(text_, line_end, 12);
    const std::size_t value_end = kUnquotedChars.skip(text_, value_begin, kMaxForwardBytes);
    return kBlank(get_char(text_, value_end)) || get_char(text_, value_end - 1) == ':' ? line_end
                                                                                       : value_begin + 1;
  }

  /// Returns the token after `position` if only a space and a quote precede it.
  [[nodiscard]] PhraseToken read_next_token(std::size_t position) const {
    return read_token(text_, position, position + 3);
  }

  [[nodiscard]] PhraseSummary summarize_before(std::size_t position) const {
    return summarize_phrase(text_, find_window_begin(text_, position, kMaxBackwardBytes), position);
  }

  const PhraseSummary& get_prefix() {
    if (!prefix_) prefix_ = summarize_before(name_.begin);
    return *prefix_;
  }

  bool is_unambiguous(const PhraseSummary& gap) {
    return (name_.roles & (kPasswordName | kSecretName)) != 0 ||
           ((gap.all_roles | get_prefix().last_roles) & kSecretQualifier) != 0;
  }

  /// Matches "the token is" and "the token for the bot is". Unlike "key", the word rarely names an id there.
  [[nodiscard]] bool is_token_statement(const PhraseSummary& gap) const {
    return equals_ignore_case(slice(text_, name_.begin, name_.end), "token") &&
           (gap.first_roles & (kCopula | kPossessive)) != 0;
  }

  [[nodiscard]] bool is_json_key_of(const Literal& literal) const {
    return kDoubleQuote(get_char(text_, name_.end)) && get_char(text_, name_.end + 1) == ':' &&
           kBlank.skip(text_, name_.end + 2, 4) == literal.begin;
  }

  /// Backticks are excluded, because they usually enclose an identifier.
  [[nodiscard]] bool is_quoted_word(const Literal& literal) const {
    return read_previous_char(text_, literal.begin) == '"' && text_[literal.begin - 1] != '`' &&
           read_folded_char(text_, literal.end).code_point == '"';
  }

  /// Returns whether the sentence is about a property of the secret: "the password hash", "the id of the
  /// key".
  bool describes_metadata(const PhraseSummary& gap, ValueForm form) {
    if (((gap.head_roles | gap.last_roles) & kMetadataNoun) != 0) return true;
    // In Chinese, Japanese and Korean the head of a noun phrase comes last: "密钥服务的实例是 X".
    const bool precedes_noun =
        read_folded_char(text_, kBlank.skip(text_, name_.end, 1)).code_point >= 0x3040 &&
        gap.first_roles == 0 && gap.weight > kWordWeight + 1;
    if (form != ValueForm::generated &&
        ((gap.head_roles & kPostposition) != 0 || (precedes_noun && form == ValueForm::hexadecimal)))
      return true;
    const PhraseSummary& prefix = get_prefix();
    if ((prefix.last_roles & kPossessive) != 0 && (prefix.previous_roles & kMetadataNoun) != 0) return true;
    // In "the file password is X" the noun is only a modifier, so the form of X decides.
    const bool is_password = form >= ValueForm::strong && (name_.roles & kPasswordName) != 0;
    return !is_password && ((prefix.last_roles | gap.previous_roles) & kMetadataNoun) != 0;
  }

  /// Returns whether the name modifies the noun after it in an English sentence: "the password table is X".
  [[nodiscard]] bool is_english_modifier(const Literal& literal) const {
    if (!name_.is_english || get_char(text_, name_.end) != ' ') return false;
    const std::string_view word = read_word(text_, name_.end + 1);
    const std::string_view gap = slice(text_, name_.end + 1 + word.size(), literal.begin);
    const bool is_english_sentence =
        gap.contains(" is ") || equals_ignore_case(slice_before(text_, name_.begin, 4), "the ");
    return is_english_sentence && gap.starts_with(' ') && read_next_token(name_.end).roles == 0 &&
           !word.ends_with("ed") && !word.ends_with("ly") && !word.empty();
  }

  LinkStrength classify_link(const PhraseSummary& gap, const Literal& literal, ValueForm form) {
    if (gap.weight > 10 * kWordWeight || (form != ValueForm::generated && is_english_modifier(literal)) ||
        describes_metadata(gap, form))
      return LinkStrength::none;
    const WordRoles roles = gap.last_roles;
    const WordRoles next_roles = read_next_token(literal.end).roles;
    const bool is_new_value = (roles & kTargetMarker) != 0 &&
                              ((gap.all_roles | get_prefix().all_roles | next_roles) & kChangeVerb) != 0;
    // "on" and "to" are copulas in Finnish and Polish.
    const bool is_english_preposition =
        name_.is_english &&
        ((roles & kLocative) != 0 || ((roles & kTargetMarker) != 0 && gap.weight > kWordWeight));
    const bool is_copula = (roles & kCopula) != 0 && !is_english_preposition;
    if (gap.clause_weight < gap.weight || (gap.all_roles & (kConjunction | kSentenceEnd)) != 0) {
      // A later clause must not have a subject of its own: "I reset the password. It is X now."
      constexpr WordRoles kSubjectRoles = kMetadataNoun | kAccountNoun | kResourceNoun | kAnySecretName;
      const bool is_continuation =
          (gap.clause_roles & kSubjectRoles) == 0 &&
          (is_copula || is_new_value ? gap.clause_weight <= 3 * kWordWeight && form >= ValueForm::hexadecimal
                                     : gap.weight <= kWordWeight && form >= ValueForm::strong &&
                                           (gap.clause_weight == 0 || (roles & kRequestWord) != 0));
      return is_continuation ? LinkStrength::same_clause : LinkStrength::none;
    }
    if (is_copula && (gap.previous_roles & kAccountNoun) != 0 && (gap.all_roles & kPossessive) == 0 &&
        form < ValueForm::strong)
      return LinkStrength::none;
    if (is_copula || is_new_value) return LinkStrength::copula;
    if (gap.weight == 0) return LinkStrength::adjacent;
    if ((roles & (kLocative | kPossessive | kAccountNoun)) != 0) return LinkStrength::none;

    if ((next_roles & (kMetadataNoun | kResourceNoun)) != 0) return LinkStrength::none;
    if ((roles & (kSecretQualifier | kRoleMarker | kChangeVerb)) != 0 && gap.weight <= 3 * kWordWeight)
      return LinkStrength::adjacent;
    return gap.weight <= 6 * kWordWeight ? LinkStrength::same_clause : LinkStrength::none;
  }

  bool is_sufficient(LinkStrength link, ValueForm form, const PhraseSummary& gap, const Literal& literal) {
    if (link == LinkStrength::none) return false;
    if (name_.is_ambiguous_verb &&
        (form < ValueForm::weak || find_account_before(text_, name_.begin).empty()))
      return link == LinkStrength::copula && form >= ValueForm::strong &&
             (gap.weight <= kWordWeight || (gap.first_roles & kPossessive) != 0);
    const bool is_password = (name_.roles & kPasswordName) != 0;
    const bool is_linked = link >= LinkStrength::adjacent;
    const bool is_near = is_linked && gap.weight <= kWordWeight;
    const PhraseToken next = read_next_token(literal.end);
    const bool ends_clause = next.weight == 0 || (next.roles & (kCopula | kConjunction)) != 0;
    if (form < ValueForm::strong && (next.roles & (kPostposition | kMetadataNoun)) != 0 &&
        form != ValueForm::hexadecimal)
      return false;
    switch (form) {
      case ValueForm::none: return false;
      case ValueForm::word:
        return is_password && !name_.is_english && link == LinkStrength::copula &&
               gap.weight == kWordWeight && ends_clause &&
               (gap.last_roles & (kPossessive | kTargetMarker)) == 0 && kLower(literal.text[0]) &&
               !is_reserved_word(literal.text) && !is_placeholder(literal.text) &&
               read_token(text_, literal.begin, literal.end).roles == 0;
      case ValueForm::number:
        return (is_password || (name_.roles & kCodeName) != 0) && is_linked && literal.text.size() <= 20 &&
               (literal.text.size() >= 6 ? is_near || ends_clause
                                         : ends_clause && (link == LinkStrength::copula || !is_password) &&
                                               (is_near || (gap.first_roles & kPossessive) != 0));
      case ValueForm::weak:
        return is_password ? is_linked && (kJoiners.count(literal.text) == 0 ||
                                           (link == LinkStrength::copula && is_near && ends_clause))
                           : is_near && (gap.first_roles & kCopula) != 0 && !name_.is_english &&
                                 kAlnum.matches_all(literal.text) && kDigit.count(literal.text) >= 3;
      case ValueForm::hexadecimal:
        // 40 digits are usually a commit.
        if (literal.text.size() == 40)
          return is_near ||
                 (is_linked && ends_clause && (gap.first_roles & (kPossessive | kSecretQualifier)) != 0);
        if (is_unambiguous(gap))
          return is_linked || gap.weight <= (gap.first_roles == 0 ? 1 : 3) * kWordWeight;
        return is_near || (is_linked && (!is_uuid(literal.text) || (gap.first_roles & kPossessive) != 0));
      case ValueForm::strong:
        if (is_password)
          return is_linked || (gap.last_roles & kInstrumental) == 0 || gap.weight == kWordWeight;
        return is_unambiguous(gap) ? is_linked
                                   : link == LinkStrength::copula || (is_near && !name_.is_english);
      case ValueForm::generated: return is_linked || is_unambiguous(gap);
    }
    return false;
  }

  void add_finding(const Literal& literal, Confidence confidence) {
    const std::size_t name_begin = kIdentifierChars.skip_back(text_, name_.begin, 48);
    findings_.push_back({.begin = literal.begin,
                         .end = literal.end,
                         .rule = make_prose_rule(name_.roles, confidence),
                         .name = slice(text_, name_begin, name_.end),
                         .quote = can_be_json_number(text_, literal) ? text_[name_.end] : '\0',
                         .account = find_account_before(text_, std::min(name_.begin, literal.begin))});
  }

  std::string_view text_;
  ProseName name_;
  SecretFindings& findings_;
  std::optional<PhraseSummary> prefix_;  ///< The words before the name, computed on first use.
};

}  // namespace

void find_sentence_secret(std::string_view text, const ProseName& name, SecretFindings& findings) {
  SentenceMatcher(text, name, findings).match();
}

}  // namespace tl::mask::languages
