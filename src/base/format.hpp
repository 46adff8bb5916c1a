#pragma once

#include <cstdio>
#include <format>
#include <string>
#include <string_view>

namespace tl {

// Out of line, so that the `std::format` implementation is compiled once. This saves seconds per translation
// unit.
std::string vformat(std::string_view pattern, std::format_args arguments);

template <class... Args>
std::string format(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return tl::vformat(pattern.get(), std::make_format_args(arguments...));
}

void write_text(std::FILE* stream, std::string_view text);

/// Writes one line to stdout.
template <class... Args>
void println(std::format_string<const Args&...> pattern, const Args&... arguments) {
  write_text(stdout, tl::format(pattern, arguments...) + '\n');
}

/// Writes one line to stderr.
template <class... Args>
void eprintln(std::format_string<const Args&...> pattern, const Args&... arguments) {
  write_text(stderr, tl::format(pattern, arguments...) + '\n');
}

}  // namespace tl
