#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Finds the body of a private key if the word "key" that ends at `end` is part of its header. Returns the
/// end of the scanned range.
std::size_t find_private_key(std::string_view text, std::size_t end, SecretFindings& findings);

/// Returns the last line of wrapped base64 after the full line that ends at `end`, or an empty view. That
/// line is too short to detect by entropy alone.
std::string_view find_short_last_line(std::string_view text, std::size_t end);

}  // namespace tl::mask
