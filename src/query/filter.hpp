#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace tl::query {

/// Filter criteria of a listing. An empty field matches everything.
struct ListFilter {
  static constexpr std::size_t kDefaultLimit = 20;
  static constexpr std::size_t kMaxLimit = 500;

  std::string runtime;
  /// A case-insensitive substring of the project path.
  std::string project;
  bool is_exact_project = false;  ///< If true, `project` must equal the full path.
  /// Absolute paths. A project also matches if it is at or below one of them (query/project_filter.hpp).
  std::vector<std::string> project_directories;
  std::optional<Millis> since;  ///< `ts >= since`
  std::optional<Millis> until;  ///< `ts < until`
  std::size_t limit = kDefaultLimit;

  /// Parses `since_text` and `until_text` with `parse_period`; the range includes both periods. Throws
  /// `Error` if either is invalid or the range is empty.
  void set_time_range(const std::optional<std::string>& since_text,
                      const std::optional<std::string>& until_text);
};

}  // namespace tl::query
