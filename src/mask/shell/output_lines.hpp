#pragma once

#include <string_view>
#include <vector>

namespace tl::mask::shell {

/// Returns the non-blank lines of a tool result as trimmed views of `output`, without the headers, trailers,
/// JSON wrappers and line numbers that the clients add. Of a long output, returns the first and last lines.
std::vector<std::string_view> split_output_lines(std::string_view output);

}  // namespace tl::mask::shell
