#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"
#include "mask/keywords.hpp"

namespace tl::mask {

/// Finds the secret bound to the name that contains `keyword`. Returns the position up to which the caller
/// can skip keywords.
std::size_t find_named_value(std::string_view text, std::size_t keyword_end, const Keyword& keyword,
                             SecretFindings& findings);

/// Adds a finding if `text` as a whole is a secret, given that it is the value of the field `field_name`.
void find_field_value(std::string_view text, std::string_view field_name, SecretFindings& findings);

}  // namespace tl::mask
