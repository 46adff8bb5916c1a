#pragma once

#include <string>
#include <vector>

#include "ingest/source_state.hpp"
#include "storage/cursors.hpp"

namespace tl::ingest {

/// Adds to `tasks` the unread history sources that contain the start of their sessions:
///
/// - A sub-agent's parent, or an earlier file of the same thread, found by the session UUID in the file name.
///   Otherwise a sub-agent would have no project, and earlier events would get higher sequence numbers than
///   later ones.
/// - A fork's parent, found by its first event. Otherwise the fork would own the shared history, and the
///   parent would appear to be its fork.
void add_unread_parent_sources(std::vector<IngestTask>& tasks, const storage::CursorStore& cursors,
                               const adapters::SourceLocator& sources);

}  // namespace tl::ingest
