#include "query/sql/view_parameters.hpp"

#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "query/sql/query_snapshot.hpp"

namespace tl::sql {
namespace {

using model::ToolClass;

// Matches the column `tool` in the view `named_files`.
std::string normalize_tool_name(std::string_view name) {
  return replace_all(to_ascii_lowercase(name), "_", "");
}

// Lists each name once, and a runtime only where its declaration differs, so that the expression stays short.
std::string make_file_tool_class_expression(const adapters::ToolCatalog& tools) {
  std::map<std::string, ToolClass> fallback_classes;
  std::set<std::pair<std::string_view, std::string>> declared_tools;
  std::string expression = "CASE";
  for (const auto& tool : tools.get_entries()) {
    const std::string name = normalize_tool_name(tool.name);
    if (!declared_tools.emplace(tool.runtime, name).second) continue;
    const ToolClass tool_class = model::is_file_tool(tool.tool_class) ? tool.tool_class : ToolClass::other;
    if (fallback_classes.emplace(name, tool_class).first->second == tool_class) continue;
    expression += tl::format("\nWHEN runtime = {} AND tool = {} THEN '{}'", quote_literal(tool.runtime),
                             quote_literal(name), model::get_class_name(tool_class));
  }
  std::map<ToolClass, std::vector<std::string>> names_by_class;
  for (const auto& [name, tool_class] : fallback_classes) {
    if (tool_class != ToolClass::other) names_by_class[tool_class].push_back(quote_literal(name));
  }
  for (const auto& [tool_class, names] : names_by_class)
    expression +=
        tl::format("\nWHEN tool IN ({}) THEN '{}'", join(names, ", "), model::get_class_name(tool_class));
  return expression + "\nEND";
}

// One pattern serves all tools, because DuckDB compiles a pattern that is not constant again for each row.
std::string make_path_key_pattern(const adapters::ToolCatalog& tools) {
  std::set<std::string> keys;
  for (const auto& tool : tools.get_entries()) {
    if (model::is_file_tool(tool.tool_class) && !tool.keys.path.empty()) keys.emplace(tool.keys.path);
  }
  return quote_literal(join(std::vector(keys.begin(), keys.end()), "|"));
}

std::string make_prompt_above_expression() {
  std::string expression = "CASE";
  for (std::size_t index = 1; index < kPromptThresholds.size(); ++index) {
    expression += tl::format("\nWHEN prompt_size <= {} THEN {}", kPromptThresholds[index],
                             kPromptThresholds[index - 1]);
  }
  return tl::format("{}\nELSE {} END", expression, kPromptThresholds.back());
}

}  // namespace

std::vector<ViewParameter> make_view_parameters(const adapters::ToolCatalog& tools) {
  return {{"file_tool_class", make_file_tool_class_expression(tools)},
          {"path_keys", make_path_key_pattern(tools)},
          {"prompt_above", make_prompt_above_expression()},
          {"slot", tl::format("make_timestamp(epoch_us(ts) // {0} * {0})", kActivitySlot * 1000)}};
}

std::string bind_view_parameters(std::string_view script, ParameterUse use) {
  std::string bound(script);
  for (const auto& [name, value] : make_view_parameters(adapters::ToolCatalog::get_default()))
    bound = bind_parameter(bound, name, value, use);
  return bound;
}

}  // namespace tl::sql
