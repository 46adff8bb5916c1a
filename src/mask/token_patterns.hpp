#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Finds the secrets that are recognizable by their format in the run that ends at `end`. `field_name` is the
/// key whose value is `text`, or empty. Returns the end of the scanned range.
std::size_t find_token_patterns(std::string_view text, std::size_t end, std::string_view field_name,
                                SecretFindings& findings);

}  // namespace tl::mask
