#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/http/http.hpp"
#include "frontends/http/lru_cache.hpp"
#include "frontends/http/query_semaphore.hpp"
#include "query/sql/database.hpp"
#include "storage/layout.hpp"

namespace tl::http {

struct ReportSection {
  std::string_view name;
  sql::SelectQuery
      query;  ///< All sections of a report must share one `window`, and have no setup statements.
};

/// The name of the section that selects from `working_sessions`. Its rows expire without a new event.
inline constexpr std::string_view kWorkingSection = "working";

/// Runs several queries in one DuckDB process, and caches the result until the lake changes or a working
/// session times out.
class ReportRunner {
 public:
  enum class Freshness {
    current,
    /// Accepts a cached result from before the latest appends. The response then has `"stale": true`.
    allow_stale
  };

  explicit ReportRunner(storage::Layout layout) : layout_(std::move(layout)) {}

  /// Returns a JSON object with the `sql` and `rows` of each section. `input_version` identifies the
  /// state of any input other than the events and the settings.
  Response run(const std::vector<ReportSection>& sections, Freshness freshness,
               std::string_view input_version);

 private:
  struct CachedReport;

  const storage::Layout layout_;
  LruCache<CachedReport> cache_{32};
  QuerySemaphore query_semaphore_;
};

}  // namespace tl::http
