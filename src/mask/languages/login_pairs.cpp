#include "mask/languages/login_pairs.hpp"

#include "mask/languages/characters.hpp"
#include "mask/languages/phrases.hpp"
#include "mask/languages/sentences.hpp"
#include "mask/words.hpp"

namespace tl::mask::languages {
namespace {

constexpr std::size_t kMaxAccountBytes = 48;
constexpr std::size_t kMaxLoginBytes = 100;
constexpr CharSet kAccountChars = kUrlUnreserved + "@+";
constexpr CharSet kPairPadding = kBlank + kQuote + "*";

constexpr WordSet kDefaultAccounts("admin administrator root guest demo sa postgres superuser testuser");
/// Words before a slash or a colon that start a branch, a path or a tag.
constexpr WordSet kNonAccountPrefixes(
    "feature feat fix bugfix hotfix release chore origin src lib app components pages tests docs id commit "
    "sha tag image version http https");

bool is_account_name(std::string_view name) {
  return name.size() >= 2 && name.size() < kMaxAccountBytes && kLetter(name[0]) &&
         kAccountChars.matches_all(name) && !kNonAccountPrefixes(name);
}

bool is_typical_account(std::string_view name) {
  return kDefaultAccounts(name) || (name.contains('@') && kLower(name.back()));
}

/// `has_login_word` is true if the sentence mentions a login, an account or a password.
bool add_pair_finding(const LoginPair& pair, bool has_login_word, SecretFindings& findings) {
  const ValueForm form = classify_value(pair.password.text);
  const bool is_typical = is_typical_account(pair.account);
  const bool is_weak = (form == ValueForm::weak && kAlnum.matches_all(pair.password.text)) ||
                       (form == ValueForm::number && pair.password.text.size() >= 6);
  if (!(form >= ValueForm::strong
            ? has_login_word || is_typical
            : is_weak && has_login_word &&
                  (is_typical || (form == ValueForm::weak && kLower.matches_all(pair.account)))))
    return false;
  const bool is_certain = has_login_word && form >= ValueForm::strong;
  findings.push_back(
      {.begin = pair.password.begin,
       .end = pair.password.end,
       .rule = make_prose_rule(kPasswordName, is_certain ? Confidence::high : Confidence::medium),
       .account = pair.account});
  return true;
}

}  // namespace

std::optional<LoginPair> split_login_pair(const Literal& literal) {
  const std::size_t size = kAccountChars.skip(literal.text, 0);
  const char separator = get_char(literal.text, size);
  if (separator != ':' && separator != '/') return std::nullopt;
  const LoginPair pair{literal.text.substr(0, size),
                       {literal.begin + size + 1, literal.end, literal.text.substr(size + 1)}};
  if (!is_account_name(pair.account) || pair.password.text.contains('/')) return std::nullopt;
  return pair;
}

std::string_view find_account_before_slash(std::string_view text, std::size_t position) {
  const std::size_t end = kPairPadding.skip_back(text, position, 4);
  const std::string_view account = slice(text, kAccountChars.skip_back(text, end, kMaxAccountBytes), end);
  return is_account_name(account) ? account : std::string_view();
}

std::string_view find_account_before(std::string_view text, std::size_t position) {
  std::string_view account;
  for (PhraseToken token{.end = find_window_begin(text, position, kMaxLoginBytes)};
       !(token = read_token(text, token.end, position)).is_empty();) {
    if (const std::string_view word = slice(text, token.begin, token.end);
        kDefaultAccounts(word) && (read_token(text, token.end, position).roles & kConjunction) != 0)
      account = word;
    if ((token.roles & (kAccountNoun | kLoginName)) == 0) continue;
    PhraseToken next = read_token(text, token.end, position);
    if ((next.roles & (kCopula | kRoleMarker | kInstrumental)) != 0)
      next = read_token(text, next.end, position);
    const std::string_view name =
        slice(text, next.begin, kAccountChars.skip(text, next.begin, kMaxAccountBytes));
    const WordRoles following_roles = read_token(text, next.begin + name.size(), position).roles;
    if (is_account_name(name) && next.begin + name.size() < position &&
        (is_typical_account(name) ||
         (next.roles == 0 && (following_roles & (kConjunction | kInstrumental)) != 0)))
      account = name;
  }
  return account;
}

void find_slash_pair_secret(std::string_view text, std::size_t position, SecretFindings& findings) {
  const std::size_t value_begin = kPairPadding.skip(text, position + 1, 4);
  const Literal password = find_literal(text, value_begin, value_begin + 1);
  if (password.text.size() < 6 || classify_value(password.text) < ValueForm::number) return;
  const std::string_view account = find_account_before_slash(text, position);
  // Two similar values or a third one form a list.
  if (account.empty() || classify_value(account) >= ValueForm::hexadecimal ||
      (has_at(text, password.end, " / ") && !is_typical_account(account)))
    return;
  const auto account_begin = static_cast<std::size_t>(account.data() - text.data());
  const PhraseSummary prefix =
      summarize_phrase(text, find_window_begin(text, account_begin, kMaxLoginBytes), account_begin);
  const WordRoles roles = prefix.all_roles | read_token(text, password.end, password.end + 2).roles;
  constexpr WordRoles kLoginRoles = kLoginName | kAccountNoun | kPasswordName;
  const WordRoles nearest_roles = (prefix.last_roles & (kCopula | kInstrumental | kRoleMarker)) != 0
                                      ? prefix.previous_roles
                                      : prefix.last_roles;
  const bool needs_adjacent_word =
      classify_value(password.text) < ValueForm::strong && !is_typical_account(account);
  const bool has_login_word = ((needs_adjacent_word ? nearest_roles : roles) & kLoginRoles) != 0 &&
                              (nearest_roles & kMetadataNoun) == 0;
  add_pair_finding({account, password}, has_login_word, findings);
}

void find_default_account_secret(std::string_view text, std::size_t begin, SecretFindings& findings) {
  const std::size_t end = begin + read_word(text, begin).size();
  // The account must not be a component of a path or an identifier.
  constexpr static CharSet kPathChars = kRunChars + "\\:";
  if (kPathChars(get_char(text, begin - 1))) return;
  if (get_char(text, end) == ':' || get_char(text, end) == '/') {
    const std::optional<LoginPair> pair = split_login_pair(find_literal(text, begin, end));
    if (!pair || classify_value(pair->password.text) < ValueForm::strong) return;
    const WordRoles roles = summarize_phrase(text, find_window_begin(text, begin, kMaxLoginBytes),
                                             kNotNewline.skip(text, end, kMaxLoginBytes))
                                .all_roles;
    // Without a login word, `admin/Name2024` is more likely a path.
    const bool has_login_word = (roles & (kLoginName | kAccountNoun)) != 0;
    if (has_login_word || text[end] == ':') add_pair_finding(*pair, has_login_word, findings);
    return;
  }
  if (get_char(text, end) != ' ') return;
  const PhraseToken next = read_token(text, end, end + 2);
  if ((next.roles & kInstrumental) == 0) return;
  const Literal password = find_literal(text, next.end, next.end + 3);
  if ((summarize_phrase(text, find_window_begin(text, begin, kMaxAccountBytes), begin).last_roles &
       kRoleMarker) != 0)
    add_pair_finding({slice(text, begin, end), password}, true, findings);
}

void find_login_secret(std::string_view text, std::size_t begin, std::size_t end, SecretFindings& findings) {
  const std::size_t limit = kNotNewline.skip(text, end, kMaxLoginBytes);
  std::string_view previous_text;
  for (Literal literal{.end = end}; !(literal = find_literal(text, literal.end, limit)).text.empty();
       previous_text = literal.text) {
    if (literal.is_marker || can_be_json_number(text, literal)) return;
    const std::optional<LoginPair> pair = split_login_pair(literal);
    if (classify_value(pair ? pair->password.text : literal.text) < ValueForm::number) continue;
    const PhraseSummary gap = summarize_phrase(text, end, literal.begin);
    if ((gap.all_roles & (kSentenceEnd | kMetadataNoun)) != 0 || gap.weight > 7 * kWordWeight) return;
    if (pair && add_pair_finding(*pair, true, findings)) return;
    // "with" can also introduce the user, so it counts only after one.
    if ((gap.last_roles & (kInstrumental | kConjunction)) == 0 && !is_typical_account(previous_text))
      continue;
    const std::string_view account = find_account_before(text, literal.begin);
    const bool is_after_login = !account.empty() && account.data() > text.data() + begin;
    if (is_after_login && add_pair_finding({account, literal}, true, findings)) return;
  }
}

}  // namespace tl::mask::languages
