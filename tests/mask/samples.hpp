#pragma once

#include <random>
#include <string>
#include <string_view>

#include "mask/masker.hpp"

namespace tl::mask::testing {

/// Generates test values from a seed, so that the sources contain no literals in a credential format.
class SampleGenerator {
 public:
  explicit SampleGenerator(unsigned seed) : engine_(seed) {}

  std::size_t generate_below(std::size_t limit) { return engine_() % limit; }

  /// Replaces each `{a32}` in `pattern` with that many random characters. The letter selects the alphabet:
  /// `a` alphanumeric, `u` base64url, `b` base64, `h` hexadecimal, `l` lowercase and digits, `C` uppercase
  /// and digits, `d` digits.
  std::string expand_template(std::string_view pattern) {
    std::string out;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      const std::size_t close_position = pattern.find_first_not_of("0123456789", i + 2);
      if (pattern[i] != '{' || close_position == std::string_view::npos || close_position == i + 2 ||
          pattern[close_position] != '}') {
        out += pattern[i];
        continue;
      }
      const std::string characters = get_alphabet(pattern[i + 1]);
      for (int remaining_count = std::stoi(std::string(pattern.substr(i + 2))); remaining_count > 0;
           --remaining_count)
        out += characters[generate_below(characters.size())];
      i = close_position;
    }
    return out;
  }

 private:
  static std::string get_alphabet(char code) {
    std::string digits = "0123456789";
    std::string lowercase_and_digits = "abcdefghijklmnopqrstuvwxyz" + digits;
    const std::string uppercase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    switch (code) {
      case 'a': return uppercase + lowercase_and_digits;
      case 'u': return uppercase + lowercase_and_digits + "-_";
      case 'b': return uppercase + lowercase_and_digits + "+/";
      case 'h': return digits + "abcdef";
      case 'C': return uppercase + digits;
      case 'd': return digits;
      default: return lowercase_and_digits;
    }
  }

  std::mt19937 engine_;
};

inline std::string mask_text(std::string_view text, const MaskingConfig& config = {}) {
  return std::string(Masker(config).mask(text, SIZE_MAX).text.get_view());
}

/// Returns `text` with each marker replaced by `#`.
inline std::string collapse_markers(std::string text) {
  for (std::size_t begin = 0; (begin = text.find("[masked:", begin)) != std::string::npos;) {
    text.replace(begin, text.find(']', begin) + 1 - begin, "#");
  }
  return text;
}

}  // namespace tl::mask::testing
