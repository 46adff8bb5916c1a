#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mask/names.hpp"

namespace tl::mask::shell {

/// In `OutputItem::pattern`, these stand for the item's secret and for any other expansion.
inline constexpr char kSecretWildcard = '\x01';
inline constexpr char kTextWildcard = '\x02';

/// A part of the output that a command is predicted to print.
struct OutputItem {
  enum class Kind {
    text,       ///< Any number of lines. If it is secret, only a filter can isolate the value.
    line,       ///< One line.
    value,      ///< A variable or a field.
    file,       ///< The content of a file.
    response,   ///< The response of a secret manager: a value, or a record that contains it.
    generated,  ///< New random values.
  };

  Kind kind = Kind::text;
  NameSensitivity sensitivity = NameSensitivity::none;
  std::string name;
  /// The form of the line if `echo` or `printf` prints literal text, otherwise empty.
  std::string pattern;
  /// Whether the item can contain commit hashes, digests or UUIDs that are not secret.
  bool has_ids = false;
  /// Whether the item lists files, commits or containers, whose names can mention a secret.
  bool is_listing = false;

  [[nodiscard]] bool is_secret() const { return sensitivity != NameSensitivity::none; }
};

using OutputItems = std::vector<OutputItem>;

}  // namespace tl::mask::shell
