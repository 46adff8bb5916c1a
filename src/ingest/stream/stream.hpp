#pragma once

#include <atomic>
#include <functional>

#include "config/settings/settings.hpp"
#include "ingest/secrets/propagation.hpp"
#include "ingest/stream/log.hpp"
#include "integrations/tama/binding.hpp"
#include "storage/layout.hpp"

namespace tl::stream {

/// Prepares the lake for ingestion. May return early once `*stop_flag` is true.
using PrepareCallback = std::function<void(const Settings&, const std::atomic<bool>* stop_flag)>;

/// Catches up, then follows every source until SIGINT or SIGTERM. Throws `Error` if a stream is already
/// running on the lake, or if the cursors or the settings are invalid at startup. Every later failure is
/// retried. `prepare` runs each time before the lake is opened, and again while it throws
/// `storage::BusyError`, `IoError` or `std::bad_alloc`.
void run(const storage::Layout& layout, StreamLog::Format format, tama::Mode tama_mode,
         ingest::PropagateFunction propagate, const PrepareCallback& prepare = {});

}  // namespace tl::stream
