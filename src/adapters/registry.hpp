#pragma once

#include <span>
#include <string_view>

#include "adapters/adapter.hpp"

namespace tl::adapters {

/// Returns the adapters in priority order: if two match the same file, the first reads it.
std::span<const Adapter* const> get_adapters();
std::span<const std::string_view> get_runtime_names();
/// Returns null if `runtime` has no adapter, as in a lake that a later release wrote.
const Adapter* find_adapter(std::string_view runtime);

}  // namespace tl::adapters
