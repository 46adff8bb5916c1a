#pragma once

#include <map>
#include <vector>

#include "ingest/source_state.hpp"

namespace tl::ingest {

/// The number of forks between a session and its root session, if known. Keyed by
/// `storage::compute_session_hash`.
using ForkDepths = std::map<Key, std::size_t>;

/// Sorts `tasks` so that shared history is stored under the parent session instead of a fork. Forgotten
/// sessions come first, then sources with cached state, then main conversations before sub-agents, each by
/// first timestamp and then by creation time.
void sort_parents_first(std::vector<IngestTask>& tasks, storage::Catalog& catalog,
                        const ForkDepths& fork_depths = {});

}  // namespace tl::ingest
