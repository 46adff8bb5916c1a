#include "query/time_zone.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <ctime>

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/time.hpp"
#include "query/sql/syntax.hpp"

namespace tl::query {
namespace {

constexpr std::time_t kSecondsPerWeek = 7 * kDay / kSecond;
constexpr std::time_t kMinTranscriptEpochSeconds = 1'577'836'800;  // The start of 2020.

std::tm to_local_time(std::time_t time) {
  std::tm fields{};
  ::localtime_r(&time, &fields);
  return fields;
}

long get_utc_offset(std::time_t time) { return to_local_time(time).tm_gmtoff; }

// Binary search for the first second after `earlier` that has the UTC offset of `later`.
std::time_t find_offset_transition(std::time_t earlier, std::time_t later) {
  const long offset = get_utc_offset(later);
  while (later - earlier > 1) {
    const std::time_t middle = earlier + (later - earlier) / 2;
    (get_utc_offset(middle) == offset ? later : earlier) = middle;
  }
  return later;
}

}  // namespace

std::string get_time_zone_name() {
  std::string name = get_env("TZ");
  if (name.starts_with(':')) name.erase(0, 1);
  if (std::getenv("TZ") == nullptr || name == "/etc/localtime") {
    std::array<char, PATH_MAX> target{};
    name = ::readlink("/etc/localtime", target.data(), target.size() - 1) > 0 ? target.data() : "";
  }
  constexpr std::string_view kZoneinfoDirectory = "zoneinfo/";
  if (const std::size_t position = name.find(kZoneinfoDirectory); position != std::string::npos)
    name.erase(0, position + kZoneinfoDirectory.size());
  ::tzset();
  const std::tm local_time = to_local_time(now() / kSecond);
  // The C library treats an unknown zone as UTC, and sets `tm_zone` to the leading letters of its name.
  const bool is_unknown_zone =
      local_time.tm_gmtoff == 0 && name.starts_with(std::string(local_time.tm_zone) + '/');
  if (is_unknown_zone) return "UTC";
  return name.empty() ? local_time.tm_zone : name;
}

std::string make_local_timestamp_expression(std::string_view column) {
  ::tzset();
  std::string cases;
  std::time_t time = now() / kSecond + 104 * kSecondsPerWeek;
  for (long offset = get_utc_offset(time); time > kMinTranscriptEpochSeconds; time -= kSecondsPerWeek) {
    const long earlier_offset = get_utc_offset(time - kSecondsPerWeek);
    if (earlier_offset == offset) continue;
    cases += tl::format(
        "WHEN {} >= {} THEN {} ", column,
        sql::make_timestamp_literal(find_offset_transition(time - kSecondsPerWeek, time) * kSecond), offset);
    offset = earlier_offset;
  }
  const std::string oldest_offset = std::to_string(get_utc_offset(time));
  return tl::format("({} + to_seconds({}))", column,
                    cases.empty() ? oldest_offset : "CASE " + cases + "ELSE " + oldest_offset + " END");
}

}  // namespace tl::query
