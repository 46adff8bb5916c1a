#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Prefilter: returns whether a known program may take a secret with the flag whose first letter is at
/// `flag_position`.
bool is_candidate_secret_flag(std::string_view text, std::size_t flag_position);

/// Finds program-specific password arguments in the command line around `position`: `-p` takes a password for
/// `mysql`, but not for `mkdir`. Returns the end of the scanned range, which the next call takes as
/// `scanned_end`.
std::size_t find_command_secrets(std::string_view text, std::size_t position, std::size_t scanned_end,
                                 SecretFindings& findings);

}  // namespace tl::mask
