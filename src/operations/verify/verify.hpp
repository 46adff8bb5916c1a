#pragma once

#include <cstdint>

#include "base/progress_callback.hpp"
#include "config/settings/settings.hpp"
#include "operations/verify/findings.hpp"
#include "storage/layout.hpp"

namespace tl::operations {

/// Compares the lake with its sources, and its caches with its partitions. Does not modify the lake, and
/// holds the writer lease only while it constructs the `LakeSnapshot`.
void verify_lake(const storage::Layout& layout, const Settings& settings, const ProgressCallback& progress,
                 VerificationFindings& findings);

}  // namespace tl::operations
