#pragma once

#include <string_view>

#include "base/time.hpp"

namespace tl::query {

/// The half-open interval `[begin, end)`. An instant is one millisecond long.
struct Period {
  Millis begin = 0;
  Millis end = 0;
};

/// Parses `text` as a day (`2026-03-01`, `today`, `yesterday`), a month (`2026-03`), a time (`2026-03-01
/// 14:30`, `14:30`, with an optional UTC offset) or a duration before `current_time` (`90s`, `30m`, `3h`,
/// `7d`, `2w`, `6mo`, `1y`). The default time zone is the user's. Throws `Error` if `text` is invalid or
/// ambiguous.
Period parse_period(std::string_view text, Millis current_time);

}  // namespace tl::query
