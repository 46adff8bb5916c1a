#pragma once

#include <string_view>

#include "mask/bindings.hpp"

namespace tl::mask {

/// Locates the value that a sentence assigns to `name`: "the password for staging is ...", "use ... as the
/// password".
Binding parse_prose_binding(std::string_view text, const SecretName& name);

/// Returns whether the text at `position` describes the flag `name`, as a help text or an error message does.
bool is_flag_description(std::string_view text, const SecretName& name, std::size_t position);

}  // namespace tl::mask
