#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The price table and the format of data/prices.tsv: comment lines, one with the date, then one tab-separated
// line per `PriceRow`.
namespace tl::pricing {

inline constexpr std::string_view kFirstDay = "1970-01-01";
inline constexpr std::string_view kLastDay = "9999-12-31";
inline constexpr std::int64_t kMaxPromptTokens = INT32_MAX;
inline constexpr std::int64_t kMinutesPerDay = 1440;
/// Matches every service tier.
inline constexpr std::string_view kAnyTier = "*";

/// US dollars per million tokens of input, output, cache reads, cache writes and one-hour cache writes, and
/// per thousand web searches.
using Rates = std::array<double, 6>;

struct PriceRow {
  std::vector<std::string> models;  ///< As `normalize_model_name` returns them.
  std::vector<std::string> tiers;
  std::string from_day{kFirstDay};
  std::string until_day{kLastDay};  ///< Exclusive.
  std::int64_t prompt_above = 0;
  std::int64_t prompt_up_to = kMaxPromptTokens;
  Rates rates{};
  std::int64_t from_minute = 0;                ///< Minutes since midnight UTC.
  std::int64_t until_minute = kMinutesPerDay;  ///< Exclusive.

  friend bool operator==(const PriceRow&, const PriceRow&) = default;
};

struct PriceTable {
  std::string date;            ///< The day on which the price data was loaded.
  std::vector<PriceRow> rows;  ///< At most one row applies to any request.
};

/// Lowercases `name` and replaces `.` and whitespace with `-`, as the view `priced` does.
std::string normalize_model_name(std::string_view name);
/// Whether `text` is a date of the form YYYY-MM-DD between `kFirstDay` and `kLastDay`.
bool is_valid_day(std::string_view text);
/// Whether `rate` is neither negative nor too large for the views' arithmetic.
bool is_valid_rate(double rate);

/// Throws `Error` with the line number if `text` is malformed.
PriceTable parse_price_table(std::string_view text);
/// One newline-terminated line for each row.
std::string format_price_rows(std::span<const PriceRow> rows);
std::string format_price_table(const PriceTable& table);

/// Appends `fallback_rows` to `rows`, omitting each pair of model and tier that `rows` already prices.
void append_missing_prices(std::vector<PriceRow>& rows, std::vector<PriceRow> fallback_rows);

}  // namespace tl::pricing
