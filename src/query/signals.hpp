#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "query/sql/database.hpp"

// The reports that join the lake with Oko's index.
namespace tl::query {

inline constexpr std::array<std::string_view, 4> kSignalReports{"freshness", "frustration", "overlap",
                                                                "daily"};

/// Returns the first `limit` rows of `report`, one of `kSignalReports`. Throws `Error` if `index_path` is
/// missing or corrupt.
sql::ResultSet query_signal_report(const storage::Layout& layout, const std::string& index_path,
                                   std::string_view report, std::size_t limit);

}  // namespace tl::query
