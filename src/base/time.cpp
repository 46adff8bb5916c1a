#include "base/time.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.hpp"

namespace tl {
namespace {

namespace chrono = std::chrono;

template <class Clock>
Millis read_clock() {
  return chrono::duration_cast<chrono::milliseconds>(Clock::now().time_since_epoch()).count();
}

// Timestamps are parsed on the hot path, where `std::chrono::parse` would take microseconds per call.
class TimestampScanner {
 public:
  explicit TimestampScanner(std::string_view text) : remaining_(text) {}

  [[nodiscard]] bool is_at_digit() const {
    return !remaining_.empty() && remaining_.front() >= '0' && remaining_.front() <= '9';
  }
  [[nodiscard]] bool is_complete() const { return is_valid_ && remaining_.empty(); }

  bool skip_one_of(std::string_view characters) {
    if (remaining_.empty() || !characters.contains(remaining_.front())) return false;
    remaining_.remove_prefix(1);
    return true;
  }

  int parse_number(int digit_count, int max_value) {
    int value = 0;
    for (; digit_count > 0 && is_at_digit(); --digit_count, remaining_.remove_prefix(1))
      value = value * 10 + (remaining_.front() - '0');
    is_valid_ = is_valid_ && digit_count == 0 && value <= max_value;
    return value;
  }

  Millis parse_time_of_day() {
    Millis time = parse_number(2, 24) * 3600 * kSecond;
    skip_one_of(":");
    time += parse_number(2, 59) * 60 * kSecond;
    if (skip_one_of(":") || is_at_digit()) time += parse_number(2, 60) * kSecond;
    if (skip_one_of(".,")) {
      for (int weight = 100; is_at_digit(); weight /= 10) time += parse_number(1, 9) * weight;
    }
    return time;
  }

  Millis parse_utc_offset() {
    skip_one_of(" ");
    if (remaining_ == "UTC" || remaining_ == "GMT") remaining_ = {};
    if (skip_one_of("Zz") || remaining_.empty()) return 0;
    const int sign = remaining_.front() == '-' ? -1 : 1;
    is_valid_ = skip_one_of("+-") && is_valid_;
    Millis minutes = parse_number(2, 23) * 60;
    if (skip_one_of(":") || is_at_digit()) minutes += parse_number(2, 59);
    return sign * minutes * 60 * kSecond;
  }

 private:
  std::string_view remaining_;
  bool is_valid_ = true;
};

}  // namespace

Millis now() { return read_clock<chrono::system_clock>(); }
Millis monotonic_now() { return read_clock<chrono::steady_clock>(); }
void sleep_for(Millis duration) { std::this_thread::sleep_for(chrono::milliseconds(duration)); }

std::optional<Millis> parse_time(std::string_view text) {
  TimestampScanner scanner(trim(text));
  const chrono::year year(scanner.parse_number(4, 9999));
  scanner.skip_one_of("-/");
  const chrono::month month(scanner.parse_number(2, 12));
  scanner.skip_one_of("-/");
  const chrono::year_month_day date(year, month, chrono::day(scanner.parse_number(2, 31)));
  if (!date.ok()) return std::nullopt;
  Millis time = chrono::sys_days(date).time_since_epoch().count() * kDay;
  if (scanner.skip_one_of("Tt ")) {
    time += scanner.parse_time_of_day();
    time -= scanner.parse_utc_offset();
  }
  if (!scanner.is_complete() || time < 0 || time > kMaxTime) return std::nullopt;
  return time;
}

void append_iso_time(std::string& out, Millis time) {
  time = std::clamp<Millis>(time, 0, kMaxTime);
  const chrono::year_month_day date{chrono::sys_days(chrono::days(time / kDay))};
  const std::size_t start = out.size();
  out += "0000-00-00T00:00:00.000Z";
  const auto write_digits = [&](std::size_t last_digit_offset, Millis value) {
    for (char* digit = &out[start + last_digit_offset]; value > 0; value /= 10)
      *digit-- = static_cast<char>('0' + value % 10);
  };
  write_digits(3, static_cast<int>(date.year()));
  write_digits(6, static_cast<unsigned>(date.month()));
  write_digits(9, static_cast<unsigned>(date.day()));
  write_digits(12, time / 3'600'000 % 24);
  write_digits(15, time / 60'000 % 60);
  write_digits(18, time / 1000 % 60);
  write_digits(22, time % 1000);
}

std::string format_iso_time(Millis time) {
  std::string text;
  append_iso_time(text, time);
  return text;
}

}  // namespace tl
