#include "config/pricing/price_list.hpp"

#include <algorithm>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "config/settings/settings.hpp"

namespace tl::pricing {
namespace {

std::string_view get_built_in_text() { return find_resource("data/prices.tsv").value(); }
PriceTable load_built_in_table() { return parse_price_table(get_built_in_text()); }

std::optional<PriceTable> load_saved_table() {
  const std::string path = get_loaded_prices_path();
  const auto text = path.empty() ? std::nullopt : read_file_if_present(path);
  try {
    return text.transform(parse_price_table);
  } catch (const Error& error) {
    throw Error(tl::format("price table {} is invalid: {}; delete it or run 'transcript-lake prices update'",
                           path, error.what()));
  }
}

std::vector<PriceRow> load_settings_rows() {
  std::vector<PriceRow> rows;
  for (const Settings::ModelPrice& price : load_settings().prices) {
    const std::vector<std::string> models{normalize_model_name(price.model)};
    if (std::ranges::contains(rows, models, &PriceRow::models)) continue;
    const double cache_write = price.cache_write.value_or(price.input);
    rows.push_back({.models = models,
                    .tiers = {std::string(kAnyTier)},
                    .rates = {price.input, price.output, price.cache_read.value_or(price.input), cache_write,
                              price.cache_write_1h.value_or(cache_write), price.web_searches}});
  }
  return rows;
}

}  // namespace

std::string get_loaded_prices_path() {
  const std::string settings_file = get_settings_path();
  return settings_file.empty() ? "" : join_path(get_parent_path(settings_file), "prices.tsv");
}

PriceTable load_prices() {
  PriceTable table = load_built_in_table();
  if (std::optional<PriceTable> other_table = load_saved_table()) {
    if (other_table->date >= table.date) std::swap(table, *other_table);
    append_missing_prices(table.rows, std::move(other_table->rows));
  }
  if (std::vector<PriceRow> rows = load_settings_rows(); !rows.empty()) {
    append_missing_prices(rows, std::move(table.rows));
    table.rows = std::move(rows);
  }
  return table;
}

std::string load_price_lines() {
  const std::string path = get_loaded_prices_path();
  if ((!path.empty() && exists(path)) || !load_settings().prices.empty())
    return format_price_rows(load_prices().rows);
  // Return the built-in text directly: parsing and formatting it would add 4 ms to every cost query.
  std::string_view text = get_built_in_text();
  while (text.starts_with('#')) take_line(text);
  return std::string(text);
}

std::string save_loaded_prices(std::vector<PriceRow> rows) {
  std::string path = get_loaded_prices_path();
  if (path.empty())
    throw Error("cannot find the configuration directory: neither XDG_CONFIG_HOME nor HOME is set");
  // genai-prices data is undated. Use at least the built-in table's date, so that the update takes precedence
  // even if the system clock is behind.
  const std::string date =
      std::max(format_iso_time(now()).substr(0, kFirstDay.size()), load_built_in_table().date);
  write_atomically(Disk::get_default(), path, format_price_table({date, std::move(rows)}));
  return path;
}

}  // namespace tl::pricing
