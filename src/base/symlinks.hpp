#pragma once

#include <string>
#include <string_view>

namespace tl {

/// Resolves the symbolic links in the existing prefix of `path`. Returns `path` unchanged if that prefix is
/// unreadable.
std::string resolve_symlinks(std::string_view path);

}  // namespace tl
