#include "frontends/mcp/run_sql.hpp"

#include "base/format.hpp"
#include "frontends/mcp/response_page.hpp"
#include "query/sql/sandbox.hpp"

namespace tl::mcp {
namespace {

constexpr std::int64_t kDefaultSqlRowLimit = 100;

}  // namespace

std::string run_sql(const storage::Layout& layout, const ToolArguments& arguments) {
  const sql::SandboxResult result = sql::run_sandboxed(
      layout, arguments["sql"].get_text(),
      {.max_row_count = static_cast<std::size_t>(arguments.get_integer("limit", kDefaultSqlRowLimit)),
       .is_cancelled = [&] { return arguments.is_cancelled(); }});
  const std::vector<std::string>& rows = result.rows;
  if (result.is_truncated && rows.empty())
    throw Error("the first row exceeds the response size limit; select fewer or shorter columns");
  ResponsePage page("rows", [&](json::Writer& out) {
    out.add_key("columns").begin_array();
    for (const auto& [name, type] : result.columns)
      out.begin_object().add_field("name", name).add_field("type", type).end();
    out.end();
  });
  for (const std::string& row : rows) {
    if (!page.add(row.size() > kMaxCellBytes ? truncate_json_strings(row, kMaxCellBytes) : row)) break;
  }
  if (!result.is_truncated && page.size() == rows.size()) return page.finish("");
  return page.finish("", tl::format("Truncated after {0} rows. For more, give the query an ORDER BY and skip "
                                    "{0} further rows with OFFSET.",
                                    page.size()));
}

}  // namespace tl::mcp
