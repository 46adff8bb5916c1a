#include "mask/arguments.hpp"

#include "mask/accounts.hpp"
#include "mask/chars.hpp"
#include "mask/literals.hpp"
#include "mask/values.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kLoginArgumentRule{MarkerClass::assignment, "login-argument", RulePriority::position};
constexpr std::size_t kMaxArgumentBytes = 400;

bool is_preceded_by_phrase(std::string_view text, std::size_t end, std::string_view phrase) {
  return equals_ignore_case(slice_before(text, end, phrase.size()), phrase) &&
         !kLetter(get_char(text, end - phrase.size() - 1));
}

bool is_literal_argument(const CandidateValue& value) {
  const std::string_view text = value.text;
  return text.size() >= 3 && !is_placeholder(text) && !is_path_or_url(text) && !is_sentence(text) &&
         !is_reserved_word(text) && !repeats_name(text, {});
}

void add_argument_finding(std::string_view text, const CandidateValue& value, SecretFindings& findings) {
  findings.push_back({value.begin, find_full_value_end(text, value), kLoginArgumentRule});
}

/// Skips whitespace and, after a newline, the line number or file name that a tool prefixes to the line.
std::size_t skip_to_argument(std::string_view text, std::size_t position) {
  const std::size_t start = kWhitespace.skip(text, position, 80);
  if (!kNewline.matches_any(slice(text, position, start))) return start;
  const std::string_view word = slice(text, start, kUnquotedChars.skip(text, start, 160));
  const bool is_line_prefix =
      word.ends_with("→") || word.ends_with(':') || word == "+" || kDigit.matches_all(word);
  return is_line_prefix ? kBlank.skip(text, start + word.size(), 80) : start;
}

/// Returns the start of the call argument that follows the one at `position`, or npos if there is none.
std::size_t skip_call_argument(std::string_view text, std::size_t position) {
  constexpr static CharSet kUnquotedArgumentChars = ~(kQuote + kNewline + ",()=");
  const std::size_t limit = position + kMaxArgumentBytes;
  while (position < limit) {
    position = kUnquotedArgumentChars.skip(text, position, limit - position);
    if (get_char(text, position) == ',') return skip_to_argument(text, position + 1);
    const CandidateValue quoted_value =
        kQuote(get_char(text, position)) ? read_value(text, position) : CandidateValue{};
    if (!quoted_value.is_quoted) break;
    position = quoted_value.end + 1;
  }
  return std::string_view::npos;
}

/// Returns the content of the string literal at `position`, or an empty view.
std::string_view read_string_argument(std::string_view text, std::size_t position) {
  return kQuote(get_char(text, position)) ? read_value(text, position).text : std::string_view();
}

/// Returns the host in a driver's `address`, which is a URL or a host name with an optional port.
std::string_view extract_host(std::string_view address) {
  if (address.contains("://")) return find_enclosing_url_host(address, address.size());
  const std::string_view host = read_host(address, 0);
  return host.size() + 1 >= kDigit.skip_back(address, address.size()) ? host : std::string_view();
}

/// Database drivers take (address, user, password), so the third argument is the candidate.
void find_connect_call_password(std::string_view text, std::size_t open_position, SecretFindings& findings) {
  const std::size_t address_position = skip_to_argument(text, open_position + 1);
  const std::size_t user_position = skip_call_argument(text, address_position);
  if (user_position == std::string_view::npos) return;
  const std::size_t position = skip_call_argument(text, user_position);
  if (position == std::string_view::npos) return;
  const CandidateValue value =
      kQuote(get_char(text, position)) ? read_value(text, position) : CandidateValue{};
  const std::string_view callee = slice_before(text, open_position, 32);
  const bool is_driver =
      contains_ignore_case(callee, "DriverManager.") || contains_ignore_case(callee, "mysql");
  if (!value.is_quoted || !is_literal_argument(value) || (!is_driver && !is_password_like(value.text)))
    return;
  add_argument_finding(text, value, findings);
  set_account(text, read_string_argument(text, user_position),
              extract_host(read_string_argument(text, address_position)), findings.back());
}

/// Returns the shell word that follows the word at `position`, or an empty value.
CandidateValue read_next_shell_word(std::string_view text, std::size_t position) {
  const CandidateValue word =
      kQuote(get_char(text, position)) ? read_value(text, position) : CandidateValue{};
  const std::size_t end =
      word.is_quoted ? word.end + 1 : kUnquotedChars.skip(text, position, kMaxArgumentBytes);
  return kBlank(get_char(text, end)) ? read_value(text, kBlank.skip(text, end, 8)) : CandidateValue{};
}

/// Parses `net use [DRIVE] SHARE [PASSWORD] /user:NAME [PASSWORD]`. `flag_position` is the start of `/user`.
void find_net_use_password(std::string_view text, std::size_t flag_position, SecretFindings& findings) {
  const std::size_t previous_word_end = kBlank.skip_back(text, flag_position, 8);
  const std::size_t previous_word_begin =
      kUnquotedChars.skip_back(text, kQuote.skip_back(text, previous_word_end, 1), kMaxArgumentBytes);
  for (const CandidateValue& value : {read_value(text, kQuote.skip_back(text, previous_word_begin, 1)),
                                      read_next_shell_word(text, flag_position)}) {
    if (is_literal_argument(value) && value.text[0] != '/' && !value.text.contains('\\') &&
        !is_preceded_by_phrase(text, value.end, "use"))
      add_argument_finding(text, value, findings);
  }
}

}  // namespace

void find_password_argument(std::string_view text, std::size_t keyword_end, SecretFindings& findings) {
  const auto has_in_line_prefix = [&](std::string_view word) {
    return contains_ignore_case(
        slice(text, kNotNewline.skip_back(text, keyword_end, kMaxArgumentBytes), keyword_end), word);
  };
  const char next_char = get_char(text, keyword_end);
  if (next_char == '(' && (equals_ignore_case(slice_before(text, keyword_end, 7), "connect") ||
                           equals_ignore_case(slice_before(text, keyword_end, 10), "connection"))) {
    find_connect_call_password(text, keyword_end, findings);
  } else if (next_char == ':' && equals_ignore_case(slice_before(text, keyword_end, 6), " /user") &&
             has_in_line_prefix("net use ")) {
    find_net_use_password(text, keyword_end - 5, findings);
  } else if (next_char == ' ') {
    const bool is_net_user = is_preceded_by_phrase(text, keyword_end, "net user");
    const bool is_rabbitmqctl = (is_preceded_by_phrase(text, keyword_end, "add_user") ||
                                 is_preceded_by_phrase(text, keyword_end, "authenticate_user") ||
                                 is_preceded_by_phrase(text, keyword_end, "change_password")) &&
                                has_in_line_prefix("rabbitmqctl");
    if (!is_net_user && !is_rabbitmqctl) return;
    const CandidateValue value = read_next_shell_word(text, keyword_end + 1);
    // "Net user growth" is prose, so require a following `/flag` or a password-like value.
    const bool is_command = is_rabbitmqctl || has_at(text, kQuote.skip(text, value.end, 1), " /");
    if (is_literal_argument(value) && value.text[0] != '/' && (is_command || is_password_like(value.text))) {
      add_argument_finding(text, value, findings);
      set_account(text, read_value(text, keyword_end + 1).text, {}, findings.back());
    }
  }
}

}  // namespace tl::mask
