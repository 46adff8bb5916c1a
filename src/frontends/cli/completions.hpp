#pragma once

#include <array>
#include <string>
#include <string_view>

namespace tl::cli {

inline constexpr std::array<std::string_view, 3> kShells{"bash", "zsh", "fish"};

/// Generates the completion script for `shell` from the command table. Throws `Error` unless `shell` is in
/// `kShells`.
std::string generate_completion_script(std::string_view shell);

}  // namespace tl::cli
