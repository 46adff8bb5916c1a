#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/tool_catalog.hpp"
#include "query/sql/syntax.hpp"

// The parameters of sql/views.sql whose values are defined in C++.
namespace tl::sql {

/// The values of the column `prompt_above` in the views `event_facts` and `activity`.
inline constexpr std::array<std::int64_t, 10> kPromptThresholds{0,       32'000,  100'000, 128'000, 199'999,
                                                                200'000, 255'999, 256'000, 272'000, 512'000};

struct ViewParameter {
  std::string_view name;
  std::string value;  ///< An SQL expression.
};

std::vector<ViewParameter> make_view_parameters(const adapters::ToolCatalog& tools);
/// Binds the parameters for the registered adapters in `script`.
std::string bind_view_parameters(std::string_view script, ParameterUse use = ParameterUse::required);

}  // namespace tl::sql
