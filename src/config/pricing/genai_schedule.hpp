#pragma once

#include <vector>

#include "base/json.hpp"
#include "config/pricing/price_table.hpp"

namespace tl::pricing {

/// The `prices` and `price_variants` of a genai-prices model, as rows without model names. Empty if the model
/// is not priced by input and output tokens. Throws `Error` if they are malformed.
std::vector<PriceRow> convert_schedule(json::Value model);

}  // namespace tl::pricing
