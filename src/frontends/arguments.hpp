#pragma once

#include <cstdint>
#include <string_view>

#include "render/export/export.hpp"

// Interprets the arguments that several frontends accept.
namespace tl::frontends {

/// Throws `Error`, naming `argument_name`, unless `text` is an integer in [`min_value`, `max_value`].
std::int64_t parse_integer_argument(std::string_view argument_name, std::string_view text,
                                    std::int64_t min_value, std::int64_t max_value);

/// Throws `Error` unless `name` is the name of one of `exports::kFormats`.
const exports::ExportFormat& get_export_format(std::string_view name);

}  // namespace tl::frontends
