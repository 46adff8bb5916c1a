#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"
#include "mask/languages/vocabulary.hpp"

namespace tl::mask::languages {

/// The name of a secret at [begin, end) of a sentence.
struct ProseName {
  std::size_t begin = 0;
  std::size_t end = 0;
  WordRoles roles = 0;
  bool is_english = false;
  bool is_ambiguous_verb = false;  ///< The name is also a common verb, as "pass" is.
};

/// Finds the value that a sentence or an assignment binds to `name`, before or after it.
void find_sentence_secret(std::string_view text, const ProseName& name, SecretFindings& findings);

constexpr MaskRule make_prose_rule(WordRoles name_roles, Confidence confidence) {
  return {MarkerClass::assignment, (name_roles & (kPasswordName | kCodeName)) != 0 ? "password" : "secret",
          RulePriority::position, confidence};
}

}  // namespace tl::mask::languages
