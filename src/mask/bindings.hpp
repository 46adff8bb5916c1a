#pragma once

#include <cstddef>
#include <string_view>

#include "mask/names.hpp"

namespace tl::mask {

/// The maximum length of a forward or backward scan while a binding is parsed.
inline constexpr std::size_t kMaxScanBytes = 120;

/// The syntax that binds a value to a name, from weakest to strongest.
enum class BindingKind {
  none,
  adjacent,  ///< The value follows the name with no operator. It is masked only if its own form indicates a
             ///< secret.
  labeled,   ///< A label or a table cell identifies the value.
  prose,     ///< A sentence identifies the value.
  code,      ///< An assignment in source code, where an unquoted word is a variable.
  config,    ///< An assignment in a configuration file or a command, where an unquoted word is a literal.
};

struct Binding {
  BindingKind kind = BindingKind::none;
  std::size_t value_position = 0;  ///< The position of the value or of its opening quote.
  char json_quote = 0;             ///< The name's quote if the name is a JSON key, otherwise 0.
};

/// Parses the syntax after `name`: `=`, `:`, `=>`, a call, a tag, a `value` field, a table cell or a space.
Binding parse_binding(std::string_view text, const SecretName& name);

/// Locates the password of a credential pair after `name`: `auth=("user", "password")`, `login: user /
/// password`.
Binding parse_credential_pair_binding(std::string_view text, const SecretName& name);

}  // namespace tl::mask
