#pragma once

#include <string_view>

#include "mask/shell/output_item.hpp"

namespace tl::mask::shell {

/// Predicts the output of a short `script` in Python, JavaScript, Ruby, PHP, Perl or PowerShell.
OutputItems predict_script_output(std::string_view script);

/// Predicts the output of an SQL `query`, which is secret if its only column is.
OutputItem predict_query_output(std::string_view query);

/// Returns the most sensitive name in a pattern or a program of `grep`, `sed` or `awk`, as a `value` item.
OutputItem find_secret_identifier(std::string_view expression);

}  // namespace tl::mask::shell
