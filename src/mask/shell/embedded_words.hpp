#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace tl::mask::shell {

/// A simple command inside decoded text, such as JSON, prose or another command's quoted argument.
struct EmbeddedCommand {
  /// Views of the text, without quotes. `--flag=value` is two words, and `<<` and `<<<` are words.
  std::vector<std::string_view> words;
  std::size_t end = 0;  ///< The position of the operator, newline or outer quote that ends the command.
};

/// Reads the command that contains `anchor_position`, starting at `position`. A quote that opens before the
/// anchor and does not belong to one word is an outer quote, so the command starts after it. Reads a bounded
/// number of bytes.
EmbeddedCommand read_embedded_command(std::string_view text, std::size_t position,
                                      std::size_t anchor_position);

}  // namespace tl::mask::shell
