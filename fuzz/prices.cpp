#include <algorithm>

#include "base/error.hpp"
#include "config/pricing/genai_prices.hpp"
#include "target.hpp"

namespace tl::fuzz {
namespace {

bool has_overlapping_scope(const pricing::PriceRow& a, const pricing::PriceRow& b) {
  return a.from_day < b.until_day && b.from_day < a.until_day && a.prompt_above < b.prompt_up_to &&
         b.prompt_above < a.prompt_up_to && a.from_minute < b.until_minute &&
         b.from_minute < a.until_minute && std::ranges::find_first_of(a.models, b.models) != a.models.end() &&
         std::ranges::find_first_of(a.tiers, b.tiers) != a.tiers.end();
}

void check_round_trip(const pricing::PriceTable& table) {
  const std::string text = pricing::format_price_table(table);
  check_invariant(pricing::parse_price_table(text).rows == table.rows,
                  "a formatted price table parses to the same rows", text);
}

void fuzz_genai_prices(std::string_view input) {
  std::vector<pricing::PriceRow> rows;
  try {
    rows = pricing::convert_genai_prices(input);
  } catch (const Error&) {
    return;
  }
  check_round_trip({"2027-01-01", rows});
  for (std::size_t index = 0; index < rows.size(); ++index) {
    for (const pricing::PriceRow& earlier_row : std::span(rows).first(index)) {
      check_invariant(!has_overlapping_scope(earlier_row, rows[index]), "no request has two prices",
                      earlier_row.models[0]);
    }
  }
}

void fuzz_price_table(std::string_view input) {
  pricing::PriceTable table;
  try {
    table = pricing::parse_price_table(input);
  } catch (const Error&) {
    return;
  }
  check_round_trip(table);
}

Inputs make_genai_seeds() {
  return {
      R"([{"id":"moonshotai","models":[{"id":"kimi-k9.1","match":{"or":[{"equals":"kimi-k9.1-20270101"},)"
      R"({"starts_with":"kimi-k9"}]},"prices":[{"prices":{"input_mtok":{"base":1,"tiers":[{"start":64000,)"
      R"("price":2}]},"output_mtok":5,"web_searches_kcount":10}},{"constraint":{"start_date":"2026-05-01"},)"
      R"("prices":{"input_mtok":2,"output_mtok":6}},{"constraint":{"start_time":"22:00:00Z",)"
      R"("end_time":"02:30:00Z"},"prices":{"input_mtok":3,"output_mtok":7}}],"price_variants":[{"when":)"
      R"({"speed":"fast"},"constraint":{"start_date":"2026-06-01"},"prices":{"input_mtok":4}}]}]}])"
      "\n"};
}

Inputs make_price_table_seeds() {
  return {pricing::format_price_table({"2027-01-01", pricing::convert_genai_prices(make_genai_seeds()[0])})};
}

}  // namespace

std::vector<FuzzTarget> make_price_targets() {
  return {{"genai-prices", fuzz_genai_prices, make_genai_seeds},
          {"price-table", fuzz_price_table, make_price_table_seeds, false}};
}

}  // namespace tl::fuzz
