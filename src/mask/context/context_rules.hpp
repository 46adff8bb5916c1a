#pragma once

#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Appends the findings of the rules for `context.role` in the decoded `text`.
void apply_context_rules(std::string_view text, const TextContext& context, SecretFindings& findings);

}  // namespace tl::mask
