#pragma once

#include <string>
#include <vector>

namespace tl::cli {

/// Runs the command in `arguments`, which exclude the program name, and returns the exit status.
int run_command_line(std::vector<std::string> arguments);

}  // namespace tl::cli
