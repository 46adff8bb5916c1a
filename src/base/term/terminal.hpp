#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

namespace tl::term {

enum class Style { plain, bold, dim, red, green, yellow, blue, magenta, cyan, match };

/// The capabilities of an output stream. The defaults describe a pipe: no colour and unlimited width.
struct Terminal {
  static constexpr std::size_t kUnlimitedWidth = static_cast<std::size_t>(-1) / 2;

  bool is_interactive = false;
  bool has_colour = false;
  std::size_t width = kUnlimitedWidth;

  /// Enables colour if `stream` is a terminal and `NO_COLOR` is unset. `COLUMNS` overrides a terminal's
  /// width.
  static Terminal detect(std::FILE* stream);

  /// `text` must already have passed through `escape_control_characters`.
  [[nodiscard]] std::string apply_style(Style style, std::string_view text) const;
};

}  // namespace tl::term
