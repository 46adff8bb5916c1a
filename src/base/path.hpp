#pragma once

#include <string>
#include <string_view>

// Paths are plain strings: a lake tracks a great many, and `std::filesystem::path` is several times larger.
namespace tl {

std::string join_path(std::string_view directory, std::string_view name);
std::string_view get_file_name(std::string_view path);
std::string_view get_parent_path(std::string_view path);
/// Returns the file name without its last extension.
std::string_view get_file_stem(std::string_view path);
/// Returns the absolute path without `.`, `..` or a trailing slash. Does not resolve symbolic links.
std::string to_absolute_path(std::string_view path);
/// Whether `path` is a strict descendant of `directory`, compared lexically.
bool is_below(std::string_view path, std::string_view directory);
inline bool is_within(std::string_view path, std::string_view directory) {
  return path == directory || is_below(path, directory);
}
/// Like `is_within`, after resolving symbolic links. Neither path needs to exist.
bool is_within_resolved(std::string_view path, std::string_view directory);

}  // namespace tl
