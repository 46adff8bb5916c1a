#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace tl::operations {

/// Replacement values, as serialized JSON, for top-level fields and `extra` keys of a stored row.
struct RowPatch {
  using Values = std::map<std::string_view, std::string>;
  Values fields, extra;

  [[nodiscard]] bool empty() const { return fields.empty() && extra.empty(); }
  /// Returns the patched line. New `extra` keys are inserted before `kTrailingExtraKeys`.
  [[nodiscard]] std::string apply_to(json::Value row) const;
};

}  // namespace tl::operations
