#pragma once

#include <cstddef>
#include <string_view>

namespace tl::mask {

/// Returns the last position at or before `position` that is not inside a UTF-8 character, a marker or a
/// possible key. The start of a key could not be matched by its fingerprint later.
std::size_t find_truncation_point(std::string_view text, std::size_t position);

/// Returns the size of the longest prefix of `text` that fits in `max_bytes` when each `assignment` marker
/// counts as at least the length of its value. A further marker then never makes room, so the result does not
/// depend on the order in which values were masked.
std::size_t measure_with_masked_values(std::string_view text, std::size_t max_bytes);

}  // namespace tl::mask
