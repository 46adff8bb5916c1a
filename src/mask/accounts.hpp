#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Records whom the value of `finding` authenticates. The account is `host`, or `user` if there is no host.
/// With both, `user` becomes the finding's name. A part that could disclose the value is omitted.
void set_account(std::string_view text, std::string_view user, std::string_view host, SecretFinding& finding);

/// Returns the host name or IPv4 address at `position`.
std::string_view read_host(std::string_view text, std::size_t position);

/// Returns the host of the URL that contains `position`, or an empty view.
std::string_view find_enclosing_url_host(std::string_view text, std::size_t position);

/// Sets the account of `finding` if the `password` keyword at `keyword_begin` belongs to a `.netrc` entry.
void set_netrc_account(std::string_view text, std::size_t keyword_begin, SecretFinding& finding);

}  // namespace tl::mask
