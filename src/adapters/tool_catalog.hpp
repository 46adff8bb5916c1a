#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "adapters/adapter.hpp"

namespace tl::adapters {

/// The tool declarations of all adapters. A runtime's own declaration of a name takes precedence. Otherwise
/// the first declaration of that name applies, because an imported session has another client's tool names.
class ToolCatalog {
 public:
  struct Entry : ToolDeclaration {
    std::string_view runtime;  ///< Empty for a tool that belongs to no client.
  };

  explicit ToolCatalog(std::span<const Adapter* const> adapters);
  /// Returns the catalog of the registered adapters.
  static const ToolCatalog& get_default();

  /// Returns the declarations in the order of their adapters.
  [[nodiscard]] std::span<const Entry> get_entries() const { return entries_; }
  /// Returns null if no adapter declares exactly `tool_name`.
  [[nodiscard]] const ToolDeclaration* find_tool(std::string_view runtime, std::string_view tool_name) const;
  /// Returns `ToolClass::other` if no adapter declares exactly `tool_name`.
  [[nodiscard]] ToolClass classify_tool(std::string_view runtime, std::string_view tool_name) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace tl::adapters
