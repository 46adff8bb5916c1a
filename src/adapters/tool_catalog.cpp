#include "adapters/tool_catalog.hpp"

#include <array>

#include "adapters/registry.hpp"

namespace tl::adapters {
namespace {

// Names that model APIs and extensions use, which can occur in any client.
constexpr auto kCommonTools = std::to_array<ToolDeclaration>({
    {"create_file", ToolClass::write, {.path = "path", .content = "content"}},
    {"edit_file", ToolClass::edit, {.path = "path"}},
    {"str_replace", ToolClass::edit, {.path = "path", .old_text = "old_str", .new_text = "new_str"}},
    {"str_replace_editor",
     ToolClass::editor,
     {.path = "path", .content = "file_text", .old_text = "old_str", .new_text = "new_str"}},
    {"str_replace_based_edit_tool",
     ToolClass::editor,
     {.path = "path", .content = "file_text", .old_text = "old_str", .new_text = "new_str"}},
    {"subagent", ToolClass::delegate},
});

}  // namespace

ToolCatalog::ToolCatalog(std::span<const Adapter* const> adapters) {
  for (const Adapter* adapter : adapters) {
    for (const ToolDeclaration& tool : adapter->tools) entries_.push_back({tool, adapter->runtime});
  }
  for (const ToolDeclaration& tool : kCommonTools) entries_.push_back({tool, ""});
}

const ToolCatalog& ToolCatalog::get_default() {
  static const ToolCatalog catalog(get_adapters());
  return catalog;
}

const ToolDeclaration* ToolCatalog::find_tool(std::string_view runtime, std::string_view tool_name) const {
  const Entry* fallback = nullptr;
  for (const Entry& entry : entries_) {
    if (entry.name != tool_name) continue;
    if (entry.runtime == runtime) return &entry;
    if (fallback == nullptr) fallback = &entry;
  }
  return fallback;
}

ToolClass ToolCatalog::classify_tool(std::string_view runtime, std::string_view tool_name) const {
  const ToolDeclaration* tool = find_tool(runtime, tool_name);
  return tool == nullptr ? ToolClass::other : tool->tool_class;
}

}  // namespace tl::adapters
