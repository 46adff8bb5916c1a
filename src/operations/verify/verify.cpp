#include "operations/verify/verify.hpp"

#include "base/format.hpp"
#include "operations/verify/checks.hpp"
#include "storage/identity.hpp"

namespace tl::operations {

void verify_lake(const storage::Layout& layout, const Settings& settings, const ProgressCallback& progress,
                 VerificationFindings& findings) {
  LakeSnapshot snapshot(layout, findings);
  const bool should_check_oko = settings.is_oko_export_enabled && !snapshot.oko_files.empty();
  StoredEventIndex event_index(snapshot, settings.masking, should_check_oko, findings);
  findings.event_count = event_index.events.size();
  check_sources(snapshot, event_index, settings, progress, findings);
  if (should_check_oko) check_oko(snapshot, event_index, findings);
  // The caches of an older format do not load, and the next writer replaces them.
  const bool has_current_caches = !storage::LakeIdentity::load(layout).needs_migration();
  check_tombstones(snapshot, event_index, findings);
  if (has_current_caches) {
    check_catalog(snapshot, event_index, findings);
    check_index(layout, findings);
    check_parquet_cache(layout, findings);
  }
  if (snapshot.is_stale()) {
    throw Error(tl::format(
        "a partition in {} was replaced during verification by forget, remask or merge; run verify again",
        layout.get_events_directory()));
  }
}

}  // namespace tl::operations
