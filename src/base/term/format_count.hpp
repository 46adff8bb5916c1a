#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/format.hpp"
#include "base/term/text.hpp"

namespace tl::term {

/// Returns text such as "1 event" or "2,251 events". The plural of `noun` must be formed by appending "s".
inline std::string format_count(std::uint64_t count, std::string_view noun) {
  return tl::format("{} {}{}", format_thousands(static_cast<std::int64_t>(count)), noun,
                    count == 1 ? "" : "s");
}

}  // namespace tl::term
