#include "config/pricing/genai_schedule.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::pricing {
namespace {

// In the order of `Rates`.
constexpr std::array<std::string_view, 6> kRateKeys{"input_mtok",          "output_mtok",
                                                    "cache_read_mtok",     "cache_write_mtok",
                                                    "cache_write_1h_mtok", "web_searches_kcount"};
enum RateIndex { kInput, kOutput, kCacheRead, kCacheWrite, kCacheWrite1h };

// Limits the work per model: the product of its entry, date, time-of-day and threshold counts.
constexpr std::size_t kMaxEvaluationCount = 100'000;

// Maps each prompt token threshold to the rate above it. Empty if the entry does not define the rate.
using RateSteps = std::map<std::int64_t, double>;

// One element of `prices` or `price_variants`.
struct PriceEntry {
  std::string from_day{kFirstDay};
  std::int64_t from_minute = 0;
  std::int64_t until_minute = kMinutesPerDay;  // Less than `from_minute` if the interval includes midnight.
  std::array<RateSteps, kRateKeys.size()> rates;

  [[nodiscard]] bool is_active(std::string_view day, std::int64_t minute) const {
    const bool has_started = minute >= from_minute;
    const bool has_ended = minute >= until_minute;
    return day >= from_day &&
           (from_minute <= until_minute ? has_started && !has_ended : has_started || !has_ended);
  }
};

double parse_rate(json::Value value, std::string_view key) {
  if (!value.is_number() || !is_valid_rate(value.get_number())) {
    throw Error(tl::format("{} is not a number from 0 to 999999", key));
  }
  return value.get_number();
}

RateSteps parse_rate_steps(json::Value value, std::string_view key) {
  if (!value) return {};
  if (!value.is_object()) return {{0, parse_rate(value, key)}};
  RateSteps steps{{0, parse_rate(value["base"], key)}};
  if (!value["tiers"].is_array()) throw Error(tl::format("{}.tiers is not an array", key));
  for (const json::Value step : value["tiers"].get_items()) {
    const json::Value start = step["start"];
    if (!start.is_number() || start.get_number() < 0 || start.get_number() >= kMaxPromptTokens) {
      throw Error(
          tl::format("a start in {}.tiers is not a token count from 0 to {}", key, kMaxPromptTokens - 1));
    }
    steps[start.get_integer()] = parse_rate(step["price"], key);
  }
  return steps;
}

std::int64_t parse_minute(json::Value time, std::string_view key) {
  const auto timestamp = parse_time(concat({"2000-01-02T", time.get_text()}));
  if (!timestamp) throw Error(tl::format("{} is not a time of day", key));
  return *timestamp % kDay / (60 * kSecond);
}

PriceEntry parse_entry(json::Value prices, json::Value constraint) {
  if (!prices.is_object()) throw Error("prices is not an object");
  if (constraint && !constraint.is_object()) throw Error("constraint is not an object");
  PriceEntry entry;
  for (std::size_t index = 0; index < kRateKeys.size(); ++index) {
    entry.rates[index] = parse_rate_steps(prices[kRateKeys[index]], kRateKeys[index]);
  }
  for (const auto [key, value] : constraint.get_members()) {
    if (key == "start_date") {
      if (!is_valid_day(value.get_text())) throw Error("start_date does not have the form YYYY-MM-DD");
      entry.from_day = value.get_text();
    } else if (key == "start_time") {
      entry.from_minute = parse_minute(value, key);
    } else if (key == "end_time") {
      entry.until_minute = parse_minute(value, key);
    } else if (key != "type") {
      throw Error("constraint has a key other than start_date, start_time and end_time");
    }
  }
  return entry;
}

std::vector<PriceEntry> parse_standard_entries(json::Value prices) {
  if (!prices.is_array()) return {parse_entry(prices, {})};
  std::vector<PriceEntry> entries;
  for (const json::Value item : prices.get_items())
    entries.push_back(parse_entry(item["prices"], item["constraint"]));
  return entries;
}

// Groups `variants` by service tier. Skips variants whose condition no transcript records, such as a route.
std::map<std::string, std::vector<PriceEntry>> parse_variants(json::Value variants) {
  if (variants && !variants.is_array()) throw Error("price_variants is not an array");
  std::map<std::string, std::vector<PriceEntry>> entries_by_tier;
  for (const json::Value variant : variants.get_items()) {
    const json::Value context = variant["when"];
    if (!context.is_object()) throw Error("a price variant has no object 'when'");
    const std::string_view tier =
        get_non_empty(context["speed"].get_text(),
                      get_non_empty(context["service_tier"].get_text(), context["processing"].get_text()));
    if (context.size() != 1 || is_one_of(tier, {"", "standard", "default", "auto"})) continue;
    if (tier.size() > 40 ||
        tier.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string_view::npos)
      continue;
    entries_by_tier[std::string(tier)].push_back(parse_entry(variant["prices"], variant["constraint"]));
  }
  return entries_by_tier;
}

// Follows genai-prices: the last active standard entry applies, and each rate is overridden by the first
// active variant that defines it.
Rates evaluate_rates(std::span<const PriceEntry> standard_entries, std::span<const PriceEntry> variants,
                     std::string_view day, std::int64_t minute, std::int64_t prompt_above) {
  const PriceEntry* active_entry = &standard_entries.front();
  for (const PriceEntry& entry : standard_entries) {
    if (entry.is_active(day, minute)) active_entry = &entry;
  }
  Rates rates{};
  for (std::size_t index = 0; index < rates.size(); ++index) {
    const auto variant = std::ranges::find_if(variants, [&](const PriceEntry& entry) {
      return entry.is_active(day, minute) && !entry.rates[index].empty();
    });
    const RateSteps& steps = (variant != variants.end() ? *variant : *active_entry).rates[index];
    if (!steps.empty()) {
      rates[index] = std::prev(steps.upper_bound(prompt_above))->second;
    } else if (index >= kCacheRead && index <= kCacheWrite1h) {
      rates[index] = rates[index == kCacheWrite1h ? kCacheWrite : kInput];
    }
  }
  return rates;
}

// A tier's first date is often only the date on which genai-prices verified it. For an earlier `day`, apply
// the tier's ratio to the standard rates on that first date.
Rates evaluate_tier_rates(std::span<const PriceEntry> standard_entries, std::span<const PriceEntry> variants,
                          std::string_view day, std::int64_t minute, std::int64_t prompt_above) {
  const std::string_view first_day =
      variants.empty()
          ? day
          : std::string_view(std::ranges::min_element(variants, {}, &PriceEntry::from_day)->from_day);
  Rates rates = evaluate_rates(standard_entries, variants, std::max(day, first_day), minute, prompt_above);
  const Rates standard_rates = evaluate_rates(standard_entries, {}, day, minute, prompt_above);
  const Rates reference_rates =
      evaluate_rates(standard_entries, {}, std::max(day, first_day), minute, prompt_above);
  for (std::size_t index = 0; index < rates.size(); ++index) {
    if (reference_rates[index] > 0) rates[index] *= standard_rates[index] / reference_rates[index];
    rates[index] = std::round(rates[index] * 1e6) / 1e6;
    if (!is_valid_rate(rates[index])) throw Error(tl::format("{} is out of range", kRateKeys[index]));
  }
  return rates;
}

// Splits the range of one dimension at `starts`, and returns the rows of `make_rows(start)` with their bounds
// in that dimension. Adjacent intervals with equal rows are merged.
template <class Bound, class MakeRows>
std::vector<PriceRow> split_dimension(const std::set<Bound>& starts, Bound PriceRow::* from_member,
                                      Bound PriceRow::* until_member, const MakeRows& make_rows) {
  std::vector<PriceRow> rows;
  std::vector<PriceRow> previous_rows;
  for (const Bound& start : starts) {
    std::vector<PriceRow> current_rows = make_rows(start);
    if (current_rows == previous_rows) continue;
    for (PriceRow& row : std::span(rows).last(previous_rows.size())) row.*until_member = start;
    for (const PriceRow& row : current_rows) rows.emplace_back(row).*from_member = start;
    previous_rows = std::move(current_rows);
  }
  return rows;
}

std::vector<PriceRow> make_tier_rows(std::span<const PriceEntry> standard_entries,
                                     std::span<const PriceEntry> variants, std::size_t& evaluation_count) {
  std::set<std::string> days{std::string(kFirstDay)};
  std::set<std::int64_t> minutes{0};
  std::set<std::int64_t> thresholds;
  for (const std::span<const PriceEntry> entries : {standard_entries, variants}) {
    for (const PriceEntry& entry : entries) {
      days.insert(entry.from_day);
      minutes.insert({entry.from_minute, entry.until_minute % kMinutesPerDay});
      for (const RateSteps& steps : entry.rates) {
        for (const auto& [threshold, rate] : steps) thresholds.insert(threshold);
      }
    }
  }
  return split_dimension(days, &PriceRow::from_day, &PriceRow::until_day, [&](const std::string& day) {
    return split_dimension(
        minutes, &PriceRow::from_minute, &PriceRow::until_minute, [&](std::int64_t minute) {
          return split_dimension(
              thresholds, &PriceRow::prompt_above, &PriceRow::prompt_up_to, [&](std::int64_t threshold) {
                evaluation_count += standard_entries.size() + variants.size();
                if (evaluation_count > kMaxEvaluationCount)
                  throw Error(tl::format(
                      "too many dates, times and thresholds: the schedule needs more than {} evaluations",
                      kMaxEvaluationCount));
                return std::vector<PriceRow>{
                    {.rates = evaluate_tier_rates(standard_entries, variants, day, minute, threshold)}};
              });
        });
  });
}

}  // namespace

std::vector<PriceRow> convert_schedule(json::Value model) {
  const std::vector<PriceEntry> standard_entries = parse_standard_entries(model["prices"]);
  const auto lacks_token_rates = [](const PriceEntry& entry) {
    return entry.rates[kInput].empty() || entry.rates[kOutput].empty();
  };
  if (standard_entries.empty() || std::ranges::any_of(standard_entries, lacks_token_rates)) return {};

  std::vector<PriceRow> rows;
  std::size_t evaluation_count = 0;
  const auto add_tier = [&](const std::string& tier, std::span<const PriceEntry> variants) {
    for (PriceRow& row : make_tier_rows(standard_entries, variants, evaluation_count)) {
      // Tiers with equal rates share a row.
      auto shared_row = std::ranges::find_if(rows, [&](const PriceRow& other) {
        return other.rates == row.rates &&
               std::tie(other.from_day, other.until_day, other.prompt_above, other.prompt_up_to,
                        other.from_minute, other.until_minute) == std::tie(row.from_day, row.until_day,
                                                                           row.prompt_above, row.prompt_up_to,
                                                                           row.from_minute, row.until_minute);
      });
      if (shared_row == rows.end()) shared_row = rows.insert(rows.end(), std::move(row));
      shared_row->tiers.push_back(tier);
    }
  };
  add_tier("standard", {});
  for (const auto& [tier, variants] : parse_variants(model["price_variants"])) add_tier(tier, variants);
  return rows;
}

}  // namespace tl::pricing
