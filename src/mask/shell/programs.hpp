#pragma once

#include <span>
#include <string>
#include <string_view>

#include "mask/shell/output_item.hpp"

namespace tl::mask::shell {

/// Predicts the output of `program` from the table of secret managers and key generators or, failing that,
/// from the verb and the object in its name and `arguments`.
OutputItem predict_program_output(std::string_view program, std::span<const std::string> arguments);

/// Returns whether `program` is in the table of secret managers and key generators.
bool is_secret_program(std::string_view program);

/// Returns the item that remains of `input` when the query `expression` selects a field of it.
OutputItem select_field(OutputItem input, std::string_view expression);

}  // namespace tl::mask::shell
