#pragma once

#include <cstdint>
#include <string>

#include "frontends/mcp/tool.hpp"

// The tools that list rows, filtered and paginated by the same arguments.
namespace tl::mcp {

inline constexpr std::int64_t kMaxListOffset = 10'000;

std::string search_events(const storage::Layout& layout, const ToolArguments& arguments);
std::string list_sessions(const storage::Layout& layout, const ToolArguments& arguments);
std::string report_usage(const storage::Layout& layout, const ToolArguments& arguments);

}  // namespace tl::mcp
