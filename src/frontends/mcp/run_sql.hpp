#pragma once

#include <cstddef>
#include <string>

#include "frontends/mcp/tool.hpp"

namespace tl::mcp {

/// Longer strings in a result are truncated.
inline constexpr std::size_t kMaxCellBytes = 2000;

/// Runs the `sql` tool.
std::string run_sql(const storage::Layout& layout, const ToolArguments& arguments);

}  // namespace tl::mcp
