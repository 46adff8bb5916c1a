#include "config/settings/settings.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "config/settings/parse.hpp"

namespace tl {
namespace {

constexpr std::uint64_t kMaxSettingsFileBytes = 1 << 20;

// Throws if `path` is inaccessible or behind a dangling symbolic link, which must not be treated as having no
// settings.
void require_settings_file_absent(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 && errno != ENOENT && errno != ENOTDIR) {
    throw IoError("read the settings file", path, errno);
  }
  for (std::string ancestor_path = path; !exists(ancestor_path);
       ancestor_path = std::string(get_parent_path(ancestor_path))) {
    if (::lstat(ancestor_path.c_str(), &status) == 0) {
      throw Error(tl::format("cannot read the settings file {}: {} is a dangling symbolic link", path,
                             ancestor_path));
    }
  }
}

}  // namespace

std::string get_settings_path() {
  const std::string home = get_env("HOME");
  std::string config_directory = get_env("XDG_CONFIG_HOME");
  if (config_directory.empty()) config_directory = "~/.config";
  if (config_directory.starts_with("~/")) {
    if (home.empty()) return {};
    config_directory = join_path(home, config_directory.substr(2));
  }
  return to_absolute_path(join_path(config_directory, "transcript-lake/config.toml"));
}

std::string get_settings_fingerprint() {
  const std::string path = get_settings_path();
  try {
    const auto status = get_file_status(path);
    return status ? tl::format("{} {} {}", status->inode, status->size, get_change_time_ns(path)) : "";
  } catch (const IoError& error) {
    return error.what();
  }
}

Settings load_settings() {
  const std::string path = get_settings_path();
  if (path.empty()) return {};
  const auto status = get_file_status(path);
  if (!status) {
    require_settings_file_absent(path);
    return {};
  }
  if (status->kind != FileKind::regular)
    throw Error(tl::format("the settings file {} is not a regular file", path));
  if (status->size > kMaxSettingsFileBytes) {
    throw Error(tl::format("the settings file {} is larger than 1 MiB ({} bytes)", path, status->size));
  }
  return parse_settings(read_file(path), path);
}

}  // namespace tl
