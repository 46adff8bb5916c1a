#pragma once

#include <string_view>

namespace tl::mask::shell {

/// How much a value resembles a credential, in ascending order.
enum class ValueForm {
  none,      ///< A message, a status, a placeholder, a path, an address or a date.
  words,     ///< A word, a passphrase or a number: `swordfish`.
  password,  ///< Words with digits or symbols: `tiger-42`.
  key,       ///< Random, hexadecimal, a UUID, or mixed case with digits: `TigerLily42`.
};

ValueForm classify_value(std::string_view value);

}  // namespace tl::mask::shell
