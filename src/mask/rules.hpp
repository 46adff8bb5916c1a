#pragma once

#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

/// Appends the findings of every rule that judges the decoded `text` alone. `field_name` is the key whose
/// value is `text`, if any. `run_ends` receives the end of each candidate run.
void apply_built_in_rules(std::string_view text, std::string_view field_name, SecretFindings& findings,
                          std::vector<std::size_t>& run_ends);

}  // namespace tl::mask
