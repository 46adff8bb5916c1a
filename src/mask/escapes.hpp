#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace tl::mask {

// The rules read a decoded copy of the text, in which JSON escapes of any depth are replaced by their
// characters and terminal color sequences are removed. `RawPositionMapper` maps findings back to the raw
// text.

/// Returns `raw` if it has no escapes, otherwise the decoded text as a view of `buffer`.
std::string_view decode_escapes(std::string_view raw, std::string& buffer);

/// Copies `decoded` to `buffer`, replacing the sentinel bytes of chars.hpp with plain quotes and newlines.
std::string_view replace_sentinels(std::string_view decoded, std::string& buffer);

std::string percent_encode(std::string_view text);

/// Iterates over the escape sequences of a text in order.
class EscapeScanner {
 public:
  struct EscapeSequence {
    std::size_t begin = 0;  ///< Equals the text size when no escape remains.
    std::size_t end = 0;
    std::array<char, 4> bytes{};  ///< The decoded character, in the first `size` bytes.
    std::size_t size = 0;
  };

  explicit EscapeScanner(std::string_view raw);
  EscapeSequence read_next();

 private:
  [[nodiscard]] std::size_t find_char(char c, std::size_t start_position) const;

  std::string_view raw_;
  std::size_t backslash_position_;
  std::size_t esc_position_;
};

/// Maps positions in decoded text, passed in ascending order, to positions in the raw text. A result is never
/// inside an escape sequence.
class RawPositionMapper {
 public:
  explicit RawPositionMapper(std::string_view raw)
      : raw_size_(raw.size()), scanner_(raw), next_escape_(scanner_.read_next()) {}
  std::size_t map_begin(std::size_t decoded_position) {
    return advance(decoded_position, decoded_position + 1);
  }
  std::size_t map_end(std::size_t decoded_position) { return advance(decoded_position, decoded_position); }

 private:
  std::size_t advance(std::size_t decoded_position, std::size_t skip_limit);

  std::size_t raw_size_;
  EscapeScanner scanner_;
  EscapeScanner::EscapeSequence next_escape_;
  std::size_t removed_bytes_ = 0;
};

}  // namespace tl::mask
