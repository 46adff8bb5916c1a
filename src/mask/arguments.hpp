#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Finds a password that is passed as a positional argument of the call or command whose keyword ends at
/// `keyword_end`.
void find_password_argument(std::string_view text, std::size_t keyword_end, SecretFindings& findings);

}  // namespace tl::mask
