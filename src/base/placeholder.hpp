#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tl {

/// Replaces the JSON string `"$name"` in `document` with `json`. Throws `Error` if `document` lacks it.
inline std::string fill_json_placeholder(std::string_view document, std::string_view name,
                                         std::string_view json) {
  const std::string placeholder = concat({"\"$", name, "\""});
  if (!document.contains(placeholder)) throw Error(concat({"missing placeholder ", placeholder}));
  return replace_all(document, placeholder, json);
}

}  // namespace tl
