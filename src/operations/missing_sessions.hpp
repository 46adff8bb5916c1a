#pragma once

#include <cstddef>
#include <string_view>

#include "storage/layout.hpp"

namespace tl::operations {

/// Estimates the number of sessions that are in `current` but not in `rebuilt`. A non-empty `runtime`
/// restricts the count to that runtime. Reads only the first line of each partition that `rebuilt` lacks.
std::size_t count_missing_sessions(const storage::Layout& current, const storage::Layout& rebuilt,
                                   std::string_view runtime);

}  // namespace tl::operations
