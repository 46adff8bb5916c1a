#include "base/format.hpp"

namespace tl {

std::string vformat(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

void write_text(std::FILE* stream, std::string_view text) {
  // A failed write leaves the stream's error flag set, and the program checks that before it exits.
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
}

}  // namespace tl
