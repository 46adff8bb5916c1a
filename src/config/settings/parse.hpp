#pragma once

#include <string_view>

#include "config/settings/settings.hpp"

namespace tl {

/// Parses the TOML `text` as specified in docs/settings.md. `path` is used only in error messages.
Settings parse_settings(std::string_view text, std::string_view path);

}  // namespace tl
