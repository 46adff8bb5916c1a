#pragma once

#include <string>

#include "query/sql/duckdb.hpp"
#include "storage/layout.hpp"

namespace tl::sql {

/// Writes the lake's labels to `temp_file` with secrets masked, and returns a query that replaces the view
/// `label_lines`. Masking only the query result would be unsafe, because SQL can split or encode a secret.
std::string write_masked_labels(const storage::Layout& layout, AnonymousTempFile& temp_file);

}  // namespace tl::sql
