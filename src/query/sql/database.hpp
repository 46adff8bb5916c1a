#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "query/sql/duckdb.hpp"
#include "query/sql/query_snapshot.hpp"
#include "query/sql/result_set.hpp"
#include "storage/layout.hpp"

// Runs SQL over a lake's views. Each call starts DuckDB on the current state of the lake and is thread-safe.
// All functions throw `DuckdbError` if DuckDB fails, and `Error` if DuckDB or an overriding script is
// missing.
namespace tl::sql {

/// A program-generated query. Values must be quoted with the functions of query/sql/syntax.hpp.
struct SelectQuery {
  /// One SELECT. Each view name must directly follow an upper-case FROM or JOIN.
  std::string text;
  /// Statements to run before `text`, such as sql/signals.sql. They may reference views without restriction.
  std::string setup_script;
  /// If set, the view `activity` counts only the events in this window.
  TimeWindow window;
};

ResultSet run_select(const storage::Layout& layout, const SelectQuery& query);

/// Creates the views that `statements` may reference, then runs `commands`, which contain `statements`.
using StatementRunner =
    std::function<ProcessResult(std::string_view statements, const std::vector<std::string>& commands)>;
StatementRunner make_runner(storage::Layout layout);
/// Returns false if `statements` may modify an attached database and therefore must not be retried.
bool is_repeatable(std::string_view statements);

/// A part of the output of user-supplied statements.
struct OutputSegment {
  std::string bytes;
  bool is_copy_data = false;  ///< Written by `COPY ... TO '/dev/stdout'`, in the requested format.
};

/// Runs user-supplied `statements`. Returns any COPY data, then the last result as one JSON array, which is
/// empty if there is no result. The array is omitted if the last statement printed COPY data.
std::vector<OutputSegment> run_to_json(const StatementRunner& runner, std::string_view statements);
/// Runs user-supplied `statements`. Returns COPY data and DuckDB's tables, at most `width` columns wide, in
/// output order. The caller must escape control characters.
std::vector<OutputSegment> run_to_tables(const StatementRunner& runner, std::string_view statements,
                                         std::size_t width);

/// Opens DuckDB's interactive shell with all views and returns its exit status. If `cache_mode` is enabled,
/// the views read a snapshot taken at startup; otherwise each query rereads the partitions.
int open_shell(const storage::Layout& layout, ParquetCacheMode cache_mode);

}  // namespace tl::sql
