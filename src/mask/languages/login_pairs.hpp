#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "mask/findings.hpp"
#include "mask/languages/value_forms.hpp"

namespace tl::mask::languages {

struct LoginPair {
  std::string_view account;
  Literal password;
};

/// Splits a `literal` of the form `user:password` or `user/password`.
std::optional<LoginPair> split_login_pair(const Literal& literal);

/// Returns the user name that precedes the slash at `position`, or an empty view.
std::string_view find_account_before_slash(std::string_view text, std::size_t position);

/// Returns the user that the words before `position` name, as in "user admin, ", or an empty view.
std::string_view find_account_before(std::string_view text, std::size_t position);

/// Finds the password of `user / password`, whose slash is at `position`.
void find_slash_pair_secret(std::string_view text, std::size_t position, SecretFindings& findings);

/// Finds the password after a `kDefaultAccount` at `begin`: "root:password", "as admin with password".
void find_default_account_secret(std::string_view text, std::size_t begin, SecretFindings& findings);

/// Finds the password after a `kLoginName` at [begin, end): "credentials are user:password", "sign in as user
/// with password".
void find_login_secret(std::string_view text, std::size_t begin, std::size_t end, SecretFindings& findings);

}  // namespace tl::mask::languages
