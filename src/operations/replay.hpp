#pragma once

#include <functional>
#include <string_view>

#include "adapters/source_locator.hpp"

// Parses sources without writing to the lake.
namespace tl::operations {

/// Lists the sources of `runtime`, including Tama segments. An empty `runtime` selects all runtimes.
adapters::SourceListing list_sources_and_segments(const adapters::SourceLocator& sources,
                                                  std::string_view runtime = {});

bool is_segment(const adapters::Source& source);
/// Returns the file stem of the partitions that store the events of `session` from `source`.
std::string get_source_partition_name(const adapters::Source& source, std::string_view session);

/// Passes the unmasked events of `source` to `visit` in batches, until `visit` returns false. If not null,
/// `record_times` receives the timestamps of the source records. Throws `Error` on failure.
void replay_source(const adapters::Source& source, adapters::ReaderWorkspace& workspace,
                   const std::function<bool(const model::EventBatch&)>& visit,
                   std::vector<Millis>* record_times = nullptr);

}  // namespace tl::operations
