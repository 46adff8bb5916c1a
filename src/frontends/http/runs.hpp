#pragma once

#include "frontends/http/http.hpp"
#include "storage/layout.hpp"

// The HTTP equivalents of the `diff`, `export` and `label` commands.
namespace tl::http {

Response compare_runs(const storage::Layout& layout, const Request& request);
Response export_run(const storage::Layout& layout, const Request& request);
/// Responds with what a public export would leave for review.
Response review_public_export(const storage::Layout& layout, const Request& request);
Response list_labels(const storage::Layout& layout, const Request& request);
/// Responds with the session's updated labels.
Response add_label(const storage::Layout& layout, const Request& request);

}  // namespace tl::http
