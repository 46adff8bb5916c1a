#pragma once

#include <string>

#include "frontends/mcp/tool.hpp"

namespace tl::mcp {

/// Implements the `read_session` tool.
std::string read_session(const storage::Layout& layout, const ToolArguments& arguments);

}  // namespace tl::mcp
