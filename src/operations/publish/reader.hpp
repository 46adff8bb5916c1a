#pragma once

#include "operations/publish/destination.hpp"
#include "query/sql/database.hpp"

namespace tl::publishing {

/// Returns a runner that executes SQL against the standard views over all data published to `destination`.
/// `destination` must outlive the runner.
sql::StatementRunner make_destination_runner(const Destination& destination);

}  // namespace tl::publishing
