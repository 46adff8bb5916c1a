#pragma once

#include <string>
#include <string_view>

#include "frontends/cli/command.hpp"

namespace tl::cli {

std::string_view get_version();
/// Lists the commands whose names begin with `prefix`.
std::string format_overview_help(std::string_view prefix = {});
std::string format_command_help(const Command& command);

}  // namespace tl::cli
