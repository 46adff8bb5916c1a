#pragma once

#include <cstddef>
#include <string_view>

#include "mask/languages/value_forms.hpp"

namespace tl::mask::languages {

// A commit hash, an id or an identifier has the form of a secret. In a sentence that mentions a secret, only
// the other words tell them apart. These tests run after a rule has accepted `value`.

/// Returns whether `value` refers to something other than the secret named at [name_begin, name_end): "the
/// commit that removed the token is X", "the password is passed to X".
bool is_reference_in_sentence(std::string_view text, std::size_t name_begin, std::size_t name_end,
                              const Literal& value);

/// Returns whether the word before `value` introduces an id or a person: "order X", "ask X".
bool follows_reference_word(std::string_view text, const Literal& value);

}  // namespace tl::mask::languages
