#pragma once

#include <string_view>

#include "mask/languages/vocabulary.hpp"

namespace tl::mask::languages {

/// The secret that the end of a message asks for.
struct SecretRequest {
  WordRoles name_roles = 0;  ///< 0 if the message asks for no secret.
  std::string_view name;
  /// False if the secret is only mentioned, as in "The password was rejected."
  bool is_explicit = false;
  /// True if a question about something else follows the mention.
  bool is_superseded = false;
};

SecretRequest parse_secret_request(std::string_view message);

}  // namespace tl::mask::languages
