#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Finds the credentials with a known provider prefix that start in the run [begin, end).
void find_provider_tokens(std::string_view text, std::size_t begin, std::size_t end,
                          SecretFindings& findings);

/// Finds Braintree's `access_token$ENVIRONMENT$MERCHANT$KEY`, whose first `$` is at `position`.
void find_braintree_token(std::string_view text, std::size_t position, SecretFindings& findings);

}  // namespace tl::mask
