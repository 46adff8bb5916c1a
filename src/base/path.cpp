#include "base/path.hpp"

#include <filesystem>

#include "base/text.hpp"

namespace tl {

std::string join_path(std::string_view directory, std::string_view name) {
  return concat({directory, directory.ends_with('/') ? "" : "/", name});
}

std::string_view get_file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view get_parent_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string_view get_file_stem(std::string_view path) {
  const std::string_view name = get_file_name(path);
  return name.substr(0, name.rfind('.'));
}

std::string to_absolute_path(std::string_view path) {
  std::string normalized_path = std::filesystem::absolute(path).lexically_normal().string();
  if (normalized_path.size() > 1 && normalized_path.ends_with('/')) normalized_path.pop_back();
  return normalized_path;
}

bool is_below(std::string_view path, std::string_view directory) {
  return path.size() > directory.size() && path.starts_with(directory) &&
         (directory.ends_with('/') || path[directory.size()] == '/');
}

bool is_within_resolved(std::string_view path, std::string_view directory) {
  std::error_code ignored_error;  // The next operation on `path` reports the same error.
  const std::string resolved_directory = std::filesystem::weakly_canonical(directory, ignored_error).string();
  return !resolved_directory.empty() &&
         is_within(std::filesystem::weakly_canonical(path, ignored_error).string(), resolved_directory);
}

}  // namespace tl
