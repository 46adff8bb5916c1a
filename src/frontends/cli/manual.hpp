#pragma once

#include <string>

namespace tl::cli {

/// Generates the manual page in roff from the command table.
std::string generate_manual_page();

}  // namespace tl::cli
