#pragma once

#include <optional>
#include <vector>

#include "frontends/http/http.hpp"
#include "frontends/http/report_runner.hpp"
#include "query/filter.hpp"

namespace tl::http {

/// Parses the parameters `runtime`, `project` (an exact path), `since` and `until`.
query::ListFilter parse_filter(const Request& request);

/// Returns the sections of the report at `request.path`, or `nullopt` if that path is not a report.
std::optional<std::vector<ReportSection>> build_report_sections(const Request& request);

}  // namespace tl::http
