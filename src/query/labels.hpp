#pragma once

#include <string>

#include "query/filter.hpp"
#include "query/sql/database.hpp"

// Queries for current labels: the latest record per session and aspect, unless its value is empty.
namespace tl::query {

/// Each field is compared for equality. An empty field matches everything.
struct LabelFilter {
  std::string session_id, aspect, runtime;
  std::size_t limit = ListFilter::kDefaultLimit;
};

/// Returns the labels that match `filter`, newest first.
sql::ResultSet query_labels(const storage::Layout& layout, const LabelFilter& filter);
/// Counts distinct values, labels and sessions per aspect.
sql::ResultSet query_label_aspects(const storage::Layout& layout);

}  // namespace tl::query
