#pragma once

#include <span>
#include <string>
#include <string_view>

#include "mask/shell/output_item.hpp"

namespace tl::mask::shell {

/// Returns whether `program` reads files or standard input and prints a part or an encoding of them.
bool is_filter(std::string_view program);

/// Predicts the output of the filter `program`. `input` is what it receives on standard input.
OutputItems predict_filter_output(std::string_view program, std::span<const std::string> arguments,
                                  OutputItems input);

/// Predicts the content of the file at `path`.
OutputItem predict_file_content(std::string_view path);

}  // namespace tl::mask::shell
