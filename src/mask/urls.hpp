#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Finds the password, webhook secret and authorization code of the URL whose `://` ends at
/// `authority_begin`. Returns the position up to which the caller can skip URLs.
std::size_t find_url_secrets(std::string_view text, std::size_t authority_begin, SecretFindings& findings);

/// Finds the password in `user:password@host` without a scheme, as used by database drivers.
void find_address_password(std::string_view text, std::size_t at_sign_position, SecretFindings& findings);

/// Finds the password of a fully percent-encoded URL. `at_sign_position` is the start of its `%40`.
void find_encoded_url_password(std::string_view text, std::size_t at_sign_position, SecretFindings& findings);

/// Finds the password in a `.pgpass` line, `host:port:database:user:password`. `colon_position` is the colon
/// after the port.
void find_pgpass_password(std::string_view text, std::size_t colon_position, SecretFindings& findings);

}  // namespace tl::mask
