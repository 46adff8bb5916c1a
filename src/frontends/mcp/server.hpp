#pragma once

#include <string_view>

#include "ingest/stream/sync_mode.hpp"
#include "storage/layout.hpp"

namespace tl::mcp {

/// Serves the Model Context Protocol on stdin and stdout, one message per line, until EOF.
void run_server(const storage::Layout& layout, stream::SyncMode sync, std::string_view program_version);

}  // namespace tl::mcp
