#pragma once

#include <string_view>

namespace tl::mask::shell {

/// Returns false if `call` has no word that indicates a secret, or if `output` has no possible value. In a
/// long output, only the ends of lines are examined. This rejects most tool results before any parsing.
bool can_print_secret(std::string_view call, std::string_view output);

}  // namespace tl::mask::shell
