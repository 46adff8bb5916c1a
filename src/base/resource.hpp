#pragma once

#include <optional>
#include <string_view>

namespace tl {

/// Returns the contents of an embedded file. `name` is its path in the repository, such as "sql/views.sql".
std::optional<std::string_view> find_resource(std::string_view name);

}  // namespace tl
