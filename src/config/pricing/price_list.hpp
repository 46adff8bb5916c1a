#pragma once

#include <string>

#include "config/pricing/price_table.hpp"

// The prices in effect for this user.
namespace tl::pricing {

/// Returns the path of the file that `prices update` writes in the settings directory. Empty if
/// `get_settings_path` is empty.
std::string get_loaded_prices_path();

/// Merges, in order of precedence: the prices in the settings file, the newer of the loaded and built-in
/// tables, and the older one. The result has the newer table's date. Throws `Error` if a file is invalid.
PriceTable load_prices();
/// Returns the rows of `load_prices`, formatted by `format_price_rows`.
std::string load_price_lines();

/// Atomically replaces the loaded table with `rows`. Returns the path of the file.
std::string save_loaded_prices(std::vector<PriceRow> rows);

}  // namespace tl::pricing
