#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tl {

/// Milliseconds since the Unix epoch, or a duration in milliseconds.
using Millis = std::int64_t;

inline constexpr Millis kSecond = 1000;
inline constexpr Millis kDay = 86'400 * kSecond;
/// The last instant of the year 9999.
inline constexpr Millis kMaxTime = 253'402'300'799'999;

Millis now();
/// Reads the monotonic clock, for durations and deadlines.
Millis monotonic_now();
void sleep_for(Millis duration);

/// Parses an ISO 8601 date or date-time, with `T` or a space as the separator. The offset defaults to UTC.
std::optional<Millis> parse_time(std::string_view text);

/// Formats `time` in UTC, such as `2026-03-01T23:59:01.000Z`.
void append_iso_time(std::string& out, Millis time);
std::string format_iso_time(Millis time);

}  // namespace tl
