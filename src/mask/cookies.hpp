#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

inline constexpr MaskRule kCookieRule{MarkerClass::assignment, "cookie", RulePriority::name};

/// Finds the secret cookies in the list `a=1; b=2` at `position`. Returns the end of the list.
std::size_t find_cookies(std::string_view text, std::size_t position, SecretFindings& findings);

}  // namespace tl::mask
