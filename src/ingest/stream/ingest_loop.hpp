#pragma once

#include <cstddef>
#include <functional>

#include "ingest/secrets/propagation.hpp"
#include "ingest/stream/compaction_scheduler.hpp"
#include "ingest/stream/lake_directory.hpp"
#include "ingest/stream/log.hpp"
#include "ingest/stream/settings_guard.hpp"
#include "integrations/tama/binding.hpp"

namespace tl::stream {

/// Catches up and follows the sources until a stop is requested, the settings file changes, a failed listing
/// can succeed, a source needs a migration, or the lake's directory is absent. Calls `on_open` once the lake
/// is loaded, before any source is read. Returns the number of source roots that existed at the start.
std::size_t run_ingest_loop(const LakeDirectory& directory, const LoadedSettings& loaded_settings,
                            StreamLog& log, CompactionScheduler& compaction_scheduler, tama::Mode tama_mode,
                            ingest::PropagateFunction propagate, std::function<void()> on_open);

}  // namespace tl::stream
