#include "mask/accounts.hpp"

#include "mask/chars.hpp"
#include "mask/entropy.hpp"

namespace tl::mask {
namespace {

constexpr std::size_t kMaxUserOrHostBytes = 100;
constexpr CharSet kHostChars = kBase64Url + ".";
constexpr CharSet kUserOrHostChars = kHostChars + "@+%";

/// A weak password often repeats the user or the host, as in `postgres:postgres@postgres-1`.
bool is_safe_account(std::string_view account, std::string_view secret) {
  return !account.empty() && account.size() <= kMaxUserOrHostBytes && kUserOrHostChars.matches_all(account) &&
         !contains_ignore_case(account, secret) && !has_high_entropy_part(account);
}

/// Returns the word after the last `label` in `entry`, or an empty view.
std::string_view read_netrc_field(std::string_view entry, std::string_view label) {
  const std::size_t label_position = entry.rfind(label);
  if (label_position == std::string_view::npos) return {};
  const std::size_t begin = kBlank.skip(entry, label_position + label.size());
  return slice(entry, begin, kUnquotedChars.skip(entry, begin));
}

}  // namespace

void set_account(std::string_view text, std::string_view user, std::string_view host,
                 SecretFinding& finding) {
  const std::string_view secret = slice(text, finding.begin, finding.end);
  if (!is_safe_account(user, secret)) user = {};
  if (!is_safe_account(host, secret)) host = {};
  finding.account = host.empty() ? user : host;
  if (!host.empty() && !user.empty()) finding.name = user;
}

std::string_view read_host(std::string_view text, std::size_t position) {
  const std::size_t end = kHostChars.skip(text, position, kMaxUserOrHostBytes + 1);
  return slice(text, position, kPeriod.skip_back(text, end));
}

std::string_view find_enclosing_url_host(std::string_view text, std::size_t position) {
  constexpr std::size_t kMaxUrlPrefixBytes = 1024;
  const std::string_view url =
      slice(text, kUnquotedChars.skip_back(text, position, kMaxUrlPrefixBytes), position);
  const std::size_t scheme_end = url.rfind("://");
  if (scheme_end == std::string_view::npos) return {};
  const std::string_view authority = slice(url, scheme_end + 3, url.find_first_of("/?#;", scheme_end + 3));
  const std::size_t at_sign_position = authority.rfind('@');
  return read_host(authority, at_sign_position == std::string_view::npos ? 0 : at_sign_position + 1);
}

void set_netrc_account(std::string_view text, std::size_t keyword_begin, SecretFinding& finding) {
  std::string_view entry = slice_before(text, keyword_begin, 160);
  const std::size_t entry_begin = entry.rfind("machine ");
  if (entry_begin == std::string_view::npos) return;
  entry.remove_prefix(entry_begin);
  const std::string_view user = read_netrc_field(entry, "login ");
  const std::string_view host = read_netrc_field(entry, "machine ");
  if (!user.empty() && !host.ends_with('.')) set_account(text, user, host, finding);
}

}  // namespace tl::mask
