#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "mask/masker.hpp"

namespace tl::mask {

inline constexpr std::string_view kMarkerPrefix = "[masked:";
inline constexpr std::size_t kMaxMarkerBytes = 50;

/// Returns the size of the well-formed marker at the start of `text`, or 0.
std::size_t get_marker_size(std::string_view text);

/// Returns the start of the marker if `position` is strictly inside one, otherwise `position`.
std::size_t rewind_to_marker_start(std::string_view text, std::size_t position);

/// Appends the marker for `value` to `out` and returns its fingerprint: the first 8 hex digits of the SHA-256
/// of `value`, or zeros if `value` is guessable, since a digest would confirm a guess.
std::array<char, 8> append_marker(std::string& out, MarkerClass marker_class, std::string_view value);

}  // namespace tl::mask
