#pragma once

namespace tl::stream {

/// Whether a read first ingests new source data when no stream is running.
enum class SyncMode { on, off };

}  // namespace tl::stream
