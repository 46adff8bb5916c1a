#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace tl::term {

/// Makes untrusted `text` safe to print on a terminal. Keeps newlines and tabs, and converts CRLF to a
/// newline. Escapes other control characters, including C1 and bidirectional ones, as `\x1b` or `\u202e`.
std::string escape_control_characters(std::string_view text);
/// Like `escape_control_characters`, after collapsing each sequence of whitespace into one space.
std::string to_single_line(std::string_view text);

/// Returns the number of terminal columns that `line` occupies. `line` must contain no control characters.
std::size_t get_display_width(std::string_view line);
/// Replaces the end of `line` with `…` if it is wider than `max_width`. `line` must contain no control
/// characters.
std::string truncate_end(std::string_view line, std::size_t max_width);
/// Like `truncate_end`, but replaces the start of `line`.
std::string truncate_start(std::string_view line, std::size_t max_width);

/// Formats `number` with thousands separators, such as `1,234,567`.
std::string format_thousands(std::int64_t number);
/// Formats `time` in the local time zone, such as `2026-03-01 15:59:01`.
std::string format_local_time(Millis time);
/// Returns a bar that fills `fraction` of `width` columns, without padding. Any positive `fraction` is
/// visible.
std::string render_bar(double fraction, std::size_t width);

}  // namespace tl::term
