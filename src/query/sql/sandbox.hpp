#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "storage/layout.hpp"

// Runs untrusted SQL from the web page or an agent. docs/sql.md lists the restrictions.
namespace tl::sql {

inline constexpr std::size_t kMaxStatementBytes = 64 << 10;

struct SandboxLimits {
  Millis timeout = 10 * kSecond;
  std::uint64_t max_memory_bytes = 2'000'000'000;  ///< Resident size of the DuckDB process.
  std::size_t max_row_count = 1000;
  std::size_t max_result_bytes = 4'000'000;  ///< Total JSON size of the rows, plus one separator each.
  /// Polled on the caller's thread while DuckDB runs. If it returns true, the query fails.
  std::function<bool()> is_cancelled;
};

struct SandboxResult {
  struct Column {
    std::string name;
    std::string type;  ///< DuckDB's type name, such as `BIGINT` or `VARCHAR[]`.
  };

  std::vector<Column> columns;
  std::vector<std::string> rows;  ///< One JSON array per row, with values formatted as in `ResultSet`.
  bool is_truncated = false;      ///< True if rows were omitted because of the row or byte limit.

  /// `{"columns": [{"name": ..., "type": ...}], "rows": [[...]], "cut": false}`
  [[nodiscard]] std::string to_json() const;
};

/// Runs `statement`, a single SELECT that can read only the built-in views, with labels masked. Thread-safe.
/// Throws `Error` if it is rejected, fails, or exceeds the time or memory limit.
SandboxResult run_sandboxed(const storage::Layout& layout, std::string_view statement,
                            const SandboxLimits& limits = {});

}  // namespace tl::sql
