#pragma once

#include <string_view>

#include "mask/shell/output_item.hpp"

namespace tl::mask::shell {

/// Returns what the shell `command` prints, in order. Runs in linear time.
OutputItems predict_output(std::string_view command);

}  // namespace tl::mask::shell
