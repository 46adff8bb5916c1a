#include "query/period.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::query {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view kDigits = "0123456789";

// Converts UTC `time` to wall time: the local date and time, encoded as if it were UTC.
Millis to_wall_time(Millis time) {
  const std::time_t seconds = time / kSecond;
  std::tm time_fields{};
  ::localtime_r(&seconds, &time_fields);
  return time + time_fields.tm_gmtoff * kSecond;
}

// Converts a wall time to UTC twice: with the UTC offset of the previous day and of the next day.
std::pair<Millis, Millis> compute_utc_candidates(Millis wall_clock_time) {
  const auto convert_with_offset_at = [&](Millis time) {
    return wall_clock_time - (to_wall_time(time) - time);
  };
  return {convert_with_offset_at(wall_clock_time - kDay), convert_with_offset_at(wall_clock_time + kDay)};
}

// Converts a wall time to UTC. If a DST transition skips or repeats it, returns the first instant not before
// it.
Millis to_earliest_utc_time(Millis wall_clock_time) {
  const auto [earlier, later] = compute_utc_candidates(wall_clock_time);
  return to_wall_time(earlier) != wall_clock_time && to_wall_time(later) == wall_clock_time ? later : earlier;
}

Millis add_months(Millis wall_clock_time, std::int64_t month_count) {
  chrono::year_month_day date{chrono::sys_days(chrono::days(wall_clock_time / kDay))};
  date += chrono::months(month_count);
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return chrono::sys_days(date).time_since_epoch().count() * kDay + wall_clock_time % kDay;
}

Period make_instant_period(Millis time) { return {time, time + 1}; }
Period make_wall_period(Millis wall_begin, Millis wall_end) {
  return {to_earliest_utc_time(wall_begin), to_earliest_utc_time(wall_end)};
}

[[noreturn]] void throw_ambiguous_time(std::string_view text, std::string_view cause) {
  throw Error(tl::format("the time '{}' is ambiguous: {}", text, cause));
}

std::optional<Millis> parse_relative_time(std::string_view text, Millis current_time) {
  const std::size_t digit_count = std::min(text.size(), text.find_first_not_of(kDigits));
  if (digit_count == 0 || digit_count > 9) return std::nullopt;
  const std::int64_t count = *parse_integer(text.substr(0, digit_count));
  std::string_view unit_text = trim(text.substr(digit_count));
  if (unit_text.ends_with(" ago")) unit_text.remove_suffix(4);
  if (unit_text == "M") throw_ambiguous_time(text, "write m for minutes or mo for months");
  std::string unit = to_ascii_lowercase(unit_text);
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  const auto subtract_units = [&](Millis unit_ms) {
    return std::max<Millis>(0, current_time - count * unit_ms);
  };
  const auto subtract_months = [&](std::int64_t months) {
    return std::max<Millis>(0, to_earliest_utc_time(add_months(to_wall_time(current_time),
                                                               -std::min<std::int64_t>(months, 12'000))));
  };
  if (is_one_of(unit, {"s", "sec", "second"})) return subtract_units(kSecond);
  if (is_one_of(unit, {"m", "min", "minute"})) return subtract_units(60 * kSecond);
  if (is_one_of(unit, {"h", "hr", "hour"})) return subtract_units(3600 * kSecond);
  if (is_one_of(unit, {"d", "day"})) return subtract_units(kDay);
  if (is_one_of(unit, {"w", "week"})) return subtract_units(7 * kDay);
  if (is_one_of(unit, {"mo", "month"})) return subtract_months(count);
  if (is_one_of(unit, {"y", "year"})) return subtract_months(12 * count);
  return std::nullopt;
}

std::optional<Period> parse_date_or_time(std::string_view text) {
  if (text.size() == 7 && text[4] == '-') {
    return parse_time(concat({text, "-01"})).transform([](Millis wall_clock_time) {
      return make_wall_period(wall_clock_time, add_months(wall_clock_time, 1));
    });
  }
  const auto parsed_time = parse_time(text);
  if (!parsed_time) return std::nullopt;
  if (text.size() <= 10) return make_wall_period(*parsed_time, *parsed_time + kDay);
  // Appending "Z" fails to parse if `text` already has a UTC offset.
  if (!parse_time(concat({text, "Z"}))) return make_instant_period(*parsed_time);
  const auto [earlier, later] = compute_utc_candidates(*parsed_time);
  if (earlier != later && to_wall_time(earlier) == *parsed_time && to_wall_time(later) == *parsed_time) {
    throw_ambiguous_time(
        text, "it occurs twice because of a daylight saving transition; add a UTC offset such as +01:00");
  }
  return make_instant_period(to_earliest_utc_time(*parsed_time));
}

}  // namespace

Period parse_period(std::string_view text, Millis current_time) {
  ::tzset();
  text = trim(text);
  const Millis today = to_wall_time(current_time) / kDay * kDay;
  const std::string keyword = to_ascii_lowercase(text);
  if (keyword == "now") return make_instant_period(current_time);
  if (keyword == "today") return make_wall_period(today, today + kDay);
  if (keyword == "yesterday") return make_wall_period(today - kDay, today);
  if (const auto start = parse_relative_time(text, current_time)) return make_instant_period(*start);

  const std::size_t digit_count = text.find_first_not_of(kDigits);
  const bool has_short_number = digit_count == 1 || digit_count == 2;
  if (has_short_number && text[digit_count] == ':') {
    const std::string date = format_iso_time(today).substr(0, 11);
    if (const auto period = parse_date_or_time(concat({date, digit_count == 1 ? "0" : "", text})))
      return *period;
  } else if (const auto period = parse_date_or_time(text)) {
    return *period;
  }
  if (has_short_number && std::string_view("/-.").contains(text[digit_count]) &&
      std::ranges::count(text, text[digit_count]) == 2) {
    throw_ambiguous_time(text, "the order of the day and the month is unknown; write YYYY-MM-DD");
  }
  if (parse_integer(text)) throw_ambiguous_time(text, "a number needs a unit, as in 7d or 3h");
  throw Error(tl::format(
      "cannot parse the time '{}'; expected a date (2026-03-01), a time (2026-03-01T14:30) or a duration "
      "(7d, 3h, 30m)",
      text));
}

}  // namespace tl::query
