#include "mask/urls.hpp"

#include "base/text.hpp"
#include "mask/accounts.hpp"
#include "mask/chars.hpp"
#include "mask/code_fragments.hpp"
#include "mask/entropy.hpp"
#include "mask/literals.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kUrlPasswordRule{MarkerClass::assignment, "url-password", RulePriority::position};
constexpr MaskRule kUrlCodeRule{MarkerClass::assignment, "signed-url", RulePriority::position,
                                Confidence::medium};
constexpr MaskRule kPgpassRule{MarkerClass::assignment, "password", RulePriority::position};
constexpr MaskRule kWebhookRule{MarkerClass::token, "webhook", RulePriority::provider};

constexpr std::size_t kMaxUrlBytes = 512;
constexpr CharSet kUrlChars = ~(kWhitespace + kQuote + "<>");
constexpr CharSet kUrlUserChars = kUrlUnreserved + "%+";

/// Rejects placeholders and examples such as `user:password`. If `user` is not an example name, even
/// "password" is accepted.
bool is_literal_password(std::string_view value, std::string_view user = "user") {
  constexpr static WordSet kExamplePasswords("password pass passwd pwd pw secret token");
  constexpr static WordSet kExampleUsers("user username name login myuser");
  const bool is_example = kExamplePasswords(value) &&
                          (user.empty() || kExampleUsers(user) || (user.size() > 1 && is_placeholder(user)));
  return !is_placeholder(value) && !is_example && !has_pattern_syntax(value) &&
         !(kConstantNameChars.matches_all(value) && repeats_name(value, {}));
}

void add_account_finding(std::string_view text, SecretFinding finding, std::string_view user,
                         std::string_view host, SecretFindings& findings) {
  set_account(text, user, host, finding);
  findings.push_back(finding);
}

/// Returns whether `label:name@host` is a labeled email address, such as a member of an IAM policy.
bool is_labeled_email_address(std::string_view label, std::string_view host) {
  constexpr static WordSet kAddressLabels(
      "mailto email mail user sip xmpp acct to from cc bcc author committer contact owner member group "
      "serviceaccount principal sender recipient");
  return kAddressLabels(label) || label.ends_with("-To") || host.ends_with(".gserviceaccount.com") ||
         host.contains("noreply.") ||
         is_one_of(host, {"gmail.com", "outlook.com", "hotmail.com", "yahoo.com", "icloud.com"});
}

/// Returns whether a host name or an IPv4 address, and not a version or a digest, starts at `begin`.
bool is_host_at(std::string_view url, std::size_t begin) {
  const std::string_view host = slice(url, begin, kUrlUnreserved.skip(url, begin));
  if (kDigit(get_char(host, 0))) return std::ranges::count(host, '.') == 3;
  const bool is_version_tag = host.starts_with('v') && kDigit(get_char(host, 1));
  return kLetter(get_char(host, 0)) && !is_version_tag && !has_any_at(host, 0, {"sha1", "sha256", "sha512"});
}

/// Returns the position of the `@` that ends the userinfo of `url`, or npos. `url` starts after `://`.
/// Passwords often contain unescaped `@`, `/` and `#`, so the `@` is chosen by whether a plausible host
/// follows it.
std::size_t find_user_info_end(std::string_view url) {
  const std::size_t colon_position = url.find_first_of(":/?#");
  if (colon_position == std::string_view::npos || url[colon_position] != ':')
    return url.substr(0, colon_position).rfind('@');
  const std::size_t port_end = kDigit.skip(url, colon_position + 1);
  const bool has_port = port_end > colon_position + 1 && port_end - colon_position <= 6 &&
                        std::string_view("/?,\n").contains(get_char(url, port_end));
  const std::size_t first_at_sign = url.find('@', colon_position);
  if (has_port || first_at_sign == std::string_view::npos || url.starts_with('['))
    return url.substr(0, colon_position).rfind('@');
  const std::string_view password = slice(url, colon_position + 1, first_at_sign);
  if (password.contains("://")) return std::string_view::npos;
  if (password.contains('/') && !is_random(password)) {
    // The apparent password can be a path, as in `github.com:org/repo@main` and `host:${PORT}/a@b`.
    const std::string_view first_segment = password.substr(0, password.find('/'));
    const bool is_path = url.substr(0, colon_position).find_first_of(".@") != std::string_view::npos ||
                         equals_ignore_case(first_segment, "port") || is_placeholder(first_segment) ||
                         password.ends_with('/') || !is_host_at(url, first_at_sign + 1);
    if (is_path) return std::string_view::npos;
  }
  const std::size_t host_end = std::min(url.find_first_of("/?", first_at_sign), url.size());
  const std::size_t last_at_sign = url.substr(0, host_end).rfind('@');
  // In `a@b/c@db.internal`, use the later `@` if `b` has no dot or port and `b/c` does not consist of words.
  const std::size_t later_at_sign = url.substr(0, url.find('?', host_end)).find('@', host_end);
  const bool extends_to_later_at_sign =
      later_at_sign != std::string_view::npos &&
      slice(url, last_at_sign, host_end).find_first_of(".:") == std::string_view::npos &&
      url[later_at_sign - 1] != '/' && is_host_at(url, later_at_sign + 1) &&
      !contains_only_words(replace_all(slice(url, last_at_sign + 1, later_at_sign), "/", "-"));
  return extends_to_later_at_sign ? later_at_sign : last_at_sign;
}

void find_user_info_secrets(std::string_view text, std::size_t begin, std::string_view url,
                            SecretFindings& findings) {
  const std::size_t end = find_user_info_end(url);
  if (end == std::string_view::npos) return;
  const std::string_view user_info = url.substr(0, end);
  const std::string_view user = user_info.substr(0, user_info.find(':'));
  const std::string_view password = user_info.substr(std::min(user_info.size(), user.size() + 1));
  // The user name can be a token, with an empty or fixed password.
  const bool is_user_token = user.size() >= 20 && is_opaque(user) && !is_uuid(user) && !is_placeholder(user);
  const std::string_view host = read_host(url, end + 1);
  if (is_user_token)
    add_account_finding(text, {begin, begin + user.size(), kUrlPasswordRule}, {}, host, findings);
  if (is_literal_password(password, user) && password != "x-oauth-basic" &&
      get_char(text, begin + end + 1) != '\n') {
    add_account_finding(text, {begin + user.size() + 1, begin + end, kUrlPasswordRule},
                        is_user_token ? "" : user, host, findings);
  }
}

/// Masks the ids in the path of a webhook URL, because the URL alone grants access.
void find_webhook_secret(std::string_view text, std::size_t begin, std::string_view url,
                         SecretFindings& findings) {
  constexpr static WordSet kHookSegments("hook hooks webhook webhooks webhookb2 incomingwebhook");
  constexpr static WordSet kRepositorySegments("blob commit commits tree raw compare deliveries");
  url = url.substr(0, url.find_first_of("?#)],;"));
  std::size_t end = url.find('/');
  bool is_webhook = url.substr(0, end).contains("hook");
  std::size_t secret_begin = std::string_view::npos;
  std::size_t secret_end = 0;
  while (end < url.size()) {
    const std::size_t segment_begin = end + 1;
    end = std::min(url.find('/', segment_begin), url.size());
    const std::string_view segment = slice(url, segment_begin, end);
    if (kRepositorySegments(segment)) return;
    const bool is_short_key = url.starts_with("hooks.") && segment.size() >= 6 && segment.size() < 16 &&
                              !kUpper.matches_any(segment) && is_password_like(segment);
    if (is_webhook && (is_short_key || is_opaque(segment)) && !is_placeholder(segment)) {
      secret_begin = std::min(secret_begin, segment_begin);
      secret_end = end - (segment.ends_with('.') ? 1 : 0);
    }
    is_webhook = is_webhook || kHookSegments(segment);
  }
  if (secret_begin >= secret_end) return;
  SecretFinding finding{begin + secret_begin, begin + secret_end, kWebhookRule};
  // A management API has a webhook's id in the same position.
  if (is_uuid(slice(url, secret_begin, secret_end))) finding.rule.confidence = Confidence::medium;
  add_account_finding(text, finding, {}, find_enclosing_url_host(text, finding.begin), findings);
}

}  // namespace

std::size_t find_url_secrets(std::string_view text, std::size_t authority_begin, SecretFindings& findings) {
  const std::string_view url =
      slice(text, authority_begin, kUrlChars.skip(text, authority_begin, kMaxUrlBytes));
  if (url.contains('@')) find_user_info_secrets(text, authority_begin, url, findings);
  if (contains_ignore_case(url, "hook")) find_webhook_secret(text, authority_begin, url, findings);
  if (const std::size_t code_offset = std::min(url.find("?code="), url.find("&code="));
      code_offset != std::string_view::npos) {
    constexpr static CharSet kCodeChars = kRunChars + "%=";
    const std::size_t begin = authority_begin + code_offset + 6;
    const std::size_t end = kCodeChars.skip(text, begin);
    if (is_opaque(slice(text, begin, end)))
      add_account_finding(text, {begin, end, kUrlCodeRule, url.substr(code_offset + 1, 4)}, {},
                          find_enclosing_url_host(text, begin), findings);
  }
  // Stop at a nested URL, such as the target in a proxy URL, so that it is scanned too.
  return authority_begin + std::min(url.size(), url.find("://"));
}

void find_address_password(std::string_view text, std::size_t at_sign_position, SecretFindings& findings) {
  constexpr static CharSet kPasswordChars = ~(kWhitespace + kQuote + ":/=(<>,");
  const std::string_view host =
      slice(text, at_sign_position + 1, kUrlUnreserved.skip(text, at_sign_position + 1, 64));
  const std::size_t begin = kPasswordChars.skip_back(text, at_sign_position, 80);
  const char separator = get_char(text, begin - 1);
  if (begin == 0 || (separator != ':' && separator != '/') ||
      kUrlUserChars.skip_back(text, begin - 1, 1) == begin - 1)
    return;
  const std::size_t user_begin = kUrlUserChars.skip_back(text, begin - 1, 64);
  const std::string_view user = slice(text, user_begin, begin - 1);
  const std::size_t host_end = at_sign_position + 1 + host.size();
  const std::string_view password = slice(text, begin, at_sign_position);
  if (slice_before(text, user_begin, 2) == "//" || !is_literal_password(password)) return;
  const bool is_go_dsn =
      separator == ':' && (host == "tcp" || host == "unix") && get_char(text, host_end) == '(';
  const bool is_oracle_dsn = separator == '/' && (has_at(text, at_sign_position, "@//") ||
                                                  slice_before(text, user_begin, 5) == "thin:" ||
                                                  slice_before(text, user_begin, 8) == "sqlplus ");
  const bool is_generic_address =
      separator == ':' && kLetter(get_char(host, 0)) && !host.starts_with("sha") && !password.contains('.') &&
      (host.contains('.') || get_char(text, host_end) == ':') && slice_before(text, begin, 4) != "npm:" &&
      !is_labeled_email_address(user, host) && is_password_like(password);
  if (!is_go_dsn && !is_oracle_dsn && !is_generic_address) return;
  SecretFinding finding{begin, at_sign_position, kUrlPasswordRule};
  // Without a port or a path, the text can still be a label and an email address.
  if (is_generic_address && !has_any_at(text, host_end, {":", "/"}) && !kUpper.matches_any(password))
    finding.rule.confidence = Confidence::medium;
  const std::size_t host_begin = is_go_dsn ? host_end + 1 : at_sign_position + (host.empty() ? 3 : 1);
  add_account_finding(text, finding, user, read_host(text, host_begin), findings);
}

void find_encoded_url_password(std::string_view text, std::size_t at_sign_position,
                               SecretFindings& findings) {
  const std::string_view preceding_text =
      slice(text, kUrlUserChars.skip_back(text, at_sign_position, 128), at_sign_position);
  const std::size_t scheme_end = preceding_text.rfind("%3A%2F%2F");
  const std::size_t colon_position = scheme_end == std::string_view::npos
                                         ? std::string_view::npos
                                         : preceding_text.find("%3A", scheme_end + 9);
  if (colon_position == std::string_view::npos ||
      preceding_text.find("%2F", scheme_end + 9) != std::string_view::npos)
    return;
  const std::string_view password = preceding_text.substr(colon_position + 3);
  if (!is_literal_password(password)) return;
  add_account_finding(text, {at_sign_position - password.size(), at_sign_position, kUrlPasswordRule},
                      slice(preceding_text, scheme_end + 9, colon_position),
                      read_host(text, at_sign_position + 3), findings);
}

void find_pgpass_password(std::string_view text, std::size_t colon_position, SecretFindings& findings) {
  constexpr static CharSet kFieldChars = kUrlUnreserved + "*";
  constexpr static CharSet kPortChars = kDigit + "*";
  const std::size_t port_begin = kPortChars.skip_back(text, colon_position, 5);
  const std::string_view host = slice(text, kFieldChars.skip_back(text, port_begin - 1, 100), port_begin - 1);
  const std::size_t database_end = kFieldChars.skip(text, colon_position + 1, 64);
  if (get_char(text, port_begin - 1) != ':' || host.empty() || get_char(text, database_end) != ':') return;
  const std::size_t user_end = kFieldChars.skip(text, database_end + 1, 64);
  const auto is_name_start = [&](std::size_t position) {
    return kLetter(get_char(text, position)) || get_char(text, position) == '*';
  };
  if (get_char(text, user_end) != ':' || !is_name_start(colon_position + 1) ||
      !is_name_start(database_end + 1))
    return;
  const std::size_t end = kUnquotedChars.skip(text, user_end + 1, 128);
  const std::string_view password = slice(text, user_end + 1, end);
  // Exclude IPv6 addresses, ARNs and grep output, which have the same format.
  if (password.size() < 4 || password.contains(':') ||
      kHex.matches_all(slice(text, colon_position + 1, database_end)))
    return;
  const std::string_view port_text = slice(text, port_begin, colon_position);
  const bool is_typical_port =
      port_text == "*" ? !slice_before(text, port_begin, 64).contains("arn:") : port_text.contains("43");
  if ((is_typical_port || is_password_like(password)) && is_literal_password(password) &&
      !kBlank(get_char(text, end))) {
    add_account_finding(text, {user_end + 1, end, kPgpassRule}, slice(text, database_end + 1, user_end), host,
                        findings);
  }
}

}  // namespace tl::mask
