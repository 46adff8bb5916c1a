#pragma once

#include "config/settings/settings.hpp"
#include "storage/writer.hpp"

namespace tl::operations {

/// Returns a `Disk` that discards all writes, for loaders that would otherwise repair the files they read.
Disk& get_read_only_disk();

/// Acquires the writer lease and runs recovery. Holds the lease until destruction.
struct LockedLake {
  LockedLake(Disk& disk, const storage::Layout& layout, const Settings& settings);

  storage::Writer writer;
  const storage::WriterLease::Guard lease_guard;
};

/// Migrates a lake of an older format, and creates the cursors of a new lake.
void prepare_lake(Disk& disk, const storage::Layout& layout, const Settings& settings);

}  // namespace tl::operations
