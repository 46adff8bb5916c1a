#pragma once

#include <string>

#include "query/filter.hpp"
#include "query/sql/database.hpp"

namespace tl::query {

/// Each field is compared for equality. An empty field matches everything.
struct HookFilter {
  std::string decision, hook_id, session_id;
};

/// Returns rows of the view `query_hook_decisions`, newest first. Ignores `filter.runtime`.
sql::ResultSet query_hook_decisions(const storage::Layout& layout, const ListFilter& filter,
                                    const HookFilter& hook_filter);

}  // namespace tl::query
