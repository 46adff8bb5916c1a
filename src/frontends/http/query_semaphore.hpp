#pragma once

#include <algorithm>
#include <memory>
#include <semaphore>

#include "base/parallel.hpp"

namespace tl::http {

/// Limits the number of concurrent DuckDB processes, since each uses every core and a large amount of memory.
class QuerySemaphore {
 public:
  /// Blocks until a permit is available. The returned guard releases it on destruction.
  [[nodiscard]] auto acquire() {
    permits_.acquire();
    const auto release_permit = [](QuerySemaphore* semaphore) { semaphore->permits_.release(); };
    return std::unique_ptr<QuerySemaphore, decltype(release_permit)>(this);
  }

 private:
  std::counting_semaphore<> permits_{std::max(4U, get_worker_count())};
};

}  // namespace tl::http
