#include "adapters/adapter.hpp"

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace tl::adapters {

HomeEnvironment HomeEnvironment::from_environment() {
  const std::string directory = get_env("HOME");
  if (directory.empty()) throw Error("cannot locate the transcript directories: HOME is not set");
  return {to_absolute_path(directory), get_env};
}

std::string HomeEnvironment::get_directory(const char* variable_name, std::string_view fallback) const {
  const std::string value = get_variable(variable_name);
  if (value.empty()) return get_path(fallback);
  return to_absolute_path(value.starts_with("~/") ? get_path(value.substr(2)) : value);
}

std::string HomeEnvironment::get_path(std::string_view relative_path) const {
  return join_path(directory, relative_path);
}

std::optional<std::string> HomeEnvironment::resolve_path(std::string_view setting) const {
  if (setting == "~" || setting.starts_with("~/"))
    return to_absolute_path(concat({directory, setting.substr(1)}));
  return setting.starts_with('/') ? std::optional(to_absolute_path(setting)) : std::nullopt;
}

}  // namespace tl::adapters
