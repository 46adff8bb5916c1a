#pragma once

#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

inline constexpr MaskRule kTokenRule{MarkerClass::token, "token", RulePriority::pattern, Confidence::medium};
inline constexpr MaskRule kHighEntropyRule{MarkerClass::entropy, "base64", RulePriority::entropy,
                                           Confidence::low};

/// Returns the rule for a `value` that is masked only because it is random. `value` overlaps `run`, and both
/// are views of `text`. `name` is the name or word before the run.
MaskRule select_random_text_rule(std::string_view text, std::string_view run, std::string_view value,
                                 std::string_view name, MarkerClass marker_class);

/// Returns the rule for the random `value`, a view of `text` that `separator` assigns to the constant `name`.
MaskRule select_variable_rule(std::string_view text, std::string_view value, std::string_view name,
                              std::string_view separator);

}  // namespace tl::mask
