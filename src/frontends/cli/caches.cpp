#include "frontends/cli/caches.hpp"

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/progress.hpp"
#include "query/index/index.hpp"

namespace tl::cli {

std::vector<sql::RuntimeCacheSummary> update_caches(const storage::Layout& layout, std::string_view runtime) {
  {
    term::ProgressBar progress("Indexing");
    index::update_index(layout, make_progress_callback(progress));
  }
  term::ProgressBar progress("Writing Parquet");
  return sql::ParquetCacheWriter(layout).update(runtime, make_progress_callback(progress));
}

void update_caches_or_warn(const storage::Layout& layout) {
  try {
    if (exists(layout.get_events_directory())) update_caches(layout);
  } catch (const Error& error) {
    tl::eprintln("warning: cannot update the caches; every event is stored, but reads will be slower: {}",
                 term::to_single_line(error.what()));
  }
}

}  // namespace tl::cli
