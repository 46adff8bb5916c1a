#pragma once

#include <cstdint>
#include <functional>

namespace tl {

using ProgressCallback = std::function<void(std::uint64_t done, std::uint64_t total)>;

}  // namespace tl
