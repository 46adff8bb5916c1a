#pragma once

#include <string_view>
#include <vector>

#include "config/pricing/price_table.hpp"

namespace tl::pricing {

/// Converts the JSON of https://github.com/pydantic/genai-prices, in its format v2 or v3. Throws `Error` if
/// it is malformed or prices no model.
std::vector<PriceRow> convert_genai_prices(std::string_view text);

}  // namespace tl::pricing
