#pragma once

#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Returns whether `raw` is a valid JSON object, array or string.
bool is_json(std::string_view raw);

/// Appends to `parts` the string contents and scalars that each finding covers in the decoded JSON `text`,
/// excluding structural characters. `findings` must be sorted and disjoint.
void confine_to_json_values(std::string_view text, const SecretFindings& findings, SecretFindings& parts);

}  // namespace tl::mask
