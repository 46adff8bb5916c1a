#pragma once

#include <string>
#include <string_view>

namespace tl::query {

/// Returns the name of the user's time zone, such as `Europe/Berlin`.
std::string get_time_zone_name();

/// Returns an SQL expression that converts the UTC timestamp `column` to local time. Offsets come from the C
/// library, as for `--since`, because DuckDB supports only named zones.
std::string make_local_timestamp_expression(std::string_view column);

}  // namespace tl::query
