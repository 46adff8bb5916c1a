#pragma once

#include "operations/verify/stored_event_index.hpp"
#include "operations/verify/verify.hpp"

namespace tl::operations {

void check_sources(LakeSnapshot& snapshot, StoredEventIndex& event_index, const Settings& settings,
                   const ProgressCallback& progress, VerificationFindings& findings);
void check_oko(LakeSnapshot& snapshot, const StoredEventIndex& event_index, VerificationFindings& findings);
void check_tombstones(LakeSnapshot& snapshot, StoredEventIndex& event_index, VerificationFindings& findings);
void check_catalog(LakeSnapshot& snapshot, StoredEventIndex& event_index, VerificationFindings& findings);
void check_index(const storage::Layout& layout, VerificationFindings& findings);
void check_parquet_cache(const storage::Layout& layout, VerificationFindings& findings);

}  // namespace tl::operations
