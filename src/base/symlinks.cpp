#include "base/symlinks.hpp"

#include <filesystem>

#include "base/path.hpp"

namespace tl {

std::string resolve_symlinks(std::string_view path) {
  std::error_code error;
  const std::string resolved_path = std::filesystem::weakly_canonical(path, error).string();
  return error || resolved_path.empty() ? std::string(path) : to_absolute_path(resolved_path);
}

}  // namespace tl
