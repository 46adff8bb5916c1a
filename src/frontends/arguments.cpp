#include "frontends/arguments.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::frontends {

std::int64_t parse_integer_argument(std::string_view argument_name, std::string_view text,
                                    std::int64_t min_value, std::int64_t max_value) {
  const auto number = parse_integer(text);
  if (!number || *number < min_value || *number > max_value) {
    throw Error(tl::format("{} must be an integer from {} to {}, not '{}'", argument_name, min_value,
                           max_value, text));
  }
  return *number;
}

const exports::ExportFormat& get_export_format(std::string_view name) {
  const auto* match = std::ranges::find(exports::kFormats, name, &exports::ExportFormat::name);
  if (match == exports::kFormats.end()) throw Error(tl::format("unknown export format '{}'", name));
  return *match;
}

}  // namespace tl::frontends
