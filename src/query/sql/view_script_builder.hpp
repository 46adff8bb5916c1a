#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "query/sql/query_snapshot.hpp"
#include "query/sql/views.hpp"
#include "storage/layout.hpp"

namespace tl::sql {

/// Untrusted SQL can access only the built-in views, with labels masked.
enum class SqlTrust { trusted, untrusted };

/// Generates the view definitions for one DuckDB run: the built-in views over a snapshot, or a modified
/// copy of views.sql plus the views of prices.sql. Must outlive the run.
class ViewScriptBuilder {
 public:
  ViewScriptBuilder(storage::Layout layout, ParquetCacheMode cache_mode, SqlTrust trust = SqlTrust::trusted);

  /// Returns a script that creates the views that `statements` may reference.
  std::string build_script(std::string_view statements);
  /// Returns a script that creates all public views, for an interactive shell.
  std::string build_shell_script();
  /// Returns `query` with a WITH clause for each view that it needs and that an override script does not
  /// define.
  std::string inline_views(std::string_view query, const TimeWindow& window);

  /// Returns the paths and globs that the views read, as the allowlist for untrusted SQL.
  [[nodiscard]] std::vector<std::string> list_input_files() const;
  [[nodiscard]] bool is_cache_used() const { return snapshot_ && snapshot_->is_cache_used(); }
  /// Whether a partition or cache file that the views read was modified or removed after the snapshot.
  [[nodiscard]] bool has_input_changed() const;

 private:
  QuerySnapshot& get_snapshot();
  std::vector<std::string> get_partition_patterns();
  /// Returns the views that the override script does not define. Takes a snapshot only if `query` reads
  /// events.
  ViewSet resolve_views(std::string_view query, const TimeWindow& window = {});
  std::string assemble_script(const ViewSet& views, const std::vector<std::string>& names);

  const storage::Layout layout_;
  const SqlTrust trust_;
  const std::optional<std::string> override_script_;
  const ParquetCacheMode cache_mode_;
  std::optional<AnonymousTempFile> masked_labels_file_;
  std::optional<QuerySnapshot> snapshot_;
  std::vector<std::pair<std::string, std::optional<FileStatus>>> input_statuses_;
  bool is_live_ = false;  ///< If true, DuckDB expands the partition glob for each query.
};

/// Returns a script that creates the `views` that `statements` may reference, for data other than a lake.
std::string build_view_script(ViewSet views, std::string_view statements);

/// Calls `run_script`, and retries a failure unless a structured error blames the statement: with a new
/// snapshot if an input file changed, and otherwise without the Parquet cache, which can have corruption that
/// only reading detects.
ProcessResult run_with_retries(const storage::Layout& layout, SqlTrust trust,
                               const std::function<ProcessResult(ViewScriptBuilder&)>& run_script);

}  // namespace tl::sql
