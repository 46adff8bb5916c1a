#pragma once

#include <vector>

#include "frontends/mcp/tool.hpp"

namespace tl::mcp {

/// Returns every tool of the server. docs/mcp.md documents them.
const std::vector<Tool>& get_tools();

}  // namespace tl::mcp
