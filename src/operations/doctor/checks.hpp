#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/layout.hpp"

namespace tl::doctor {

enum class Severity { ok, warning, error };

struct CheckResult {
  std::string_view name;
  Severity severity = Severity::ok;
  std::string detail;  ///< Secrets are masked.
};

/// Runs the `doctor` checks, which detect conditions that prevent ingestion or queries. Does not modify the
/// lake.
std::vector<CheckResult> run_health_checks(const storage::Layout& layout);

}  // namespace tl::doctor
