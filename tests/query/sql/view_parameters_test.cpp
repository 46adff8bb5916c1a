#include "query/sql/view_parameters.hpp"

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"
#include "query/sql/duckdb.hpp"
#include "query/sql/syntax.hpp"

namespace tl::sql {
namespace {

using model::ToolClass;

std::string remove_whitespace(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

TEST(ViewParameters, BindsEveryOccurrenceOutsideLiteralsAndLineComments) {
  EXPECT_EQ(
      bind_parameter("/*$a*/1/*$end*/,'/* $a */' -- /* $a */\n/*\n $a */ '/* $end */' /* $end */", "a", "2"),
      " 2 ,'/* $a */' -- /* $a */\n 2 ");
}

TEST(ViewParameters, RejectsMissingOrUnterminatedParameter) {
  EXPECT_THROW(bind_parameter("/* $ab */ 1 /* $end */", "a", "2"), Error);
  EXPECT_THROW(bind_parameter("/* $a */ 1", "a", "2"), Error);
}

TEST(ViewParameters, DefaultsInScriptEqualBoundValues) {
  const std::string script = remove_whitespace(std::string(find_resource("sql/views.sql").value()));
  for (const auto& [name, value] : make_view_parameters(adapters::ToolCatalog::get_default())) {
    const std::string expected = tl::format("/* ${} */ {} /* $end */", name, value);
    EXPECT_TRUE(script.contains(remove_whitespace(expected))) << "sql/views.sql must contain:\n" << expected;
  }
}

TEST(ViewParameters, OwnDeclarationTakesPrecedenceOverOtherRuntimes) {
  constexpr auto kFirstTools = std::to_array<model::ToolDeclaration>(
      {{"open_file", ToolClass::read, {.path = "target"}}, {"save", ToolClass::write, {.path = "target"}}});
  constexpr auto kSecondTools = std::to_array<model::ToolDeclaration>(
      {{"open_file", ToolClass::edit, {.path = "file"}}, {"save", ToolClass::other}});
  const adapters::Adapter first{.runtime = "first", .tools = kFirstTools};
  const adapters::Adapter second{.runtime = "second", .tools = kSecondTools};
  const adapters::ToolCatalog tools(std::array{&first, &second});
  EXPECT_EQ(tools.classify_tool("second", "open_file"), ToolClass::edit);
  EXPECT_EQ(tools.classify_tool("third", "open_file"), ToolClass::read);

  std::string query = R"(
    SELECT string_agg(tool_class, ' ' ORDER BY runtime, tool), /* $path_keys */ /* $end */
    FROM (
      SELECT *, /* $file_tool_class */ /* $end */ AS tool_class
      FROM unnest(['first', 'second', 'third']) AS r(runtime), unnest(['openfile', 'save']) AS t(tool));)";
  for (const auto& [name, value] : make_view_parameters(tools)) {
    if (query.contains(name)) query = bind_parameter(query, name, value);
  }
  EXPECT_EQ(run_duckdb(".mode list\n.headers off\n.separator ,\n" + query).stdout_text,
            "read write edit other read write,file|path|target\n");
}

}  // namespace
}  // namespace tl::sql
