#include "frontends/service/job.hpp"

#include <algorithm>

#include "adapters/registry.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace tl::service {
namespace {

// Prefers a package manager's symbolic link on PATH, which remains valid after an upgrade removes its target.
std::string find_stable_executable_path() {
  const std::string current_executable = get_executable_path();
  const auto path_executable = find_program("transcript-lake");
  return path_executable && get_file_status(*path_executable) == get_file_status(current_executable)
             ? to_absolute_path(*path_executable)
             : current_executable;
}

std::string make_absolute_search_path() {
  const std::string search_path = get_env("PATH");
  std::vector<std::string> directories;
  for (const std::string_view directory : split(search_path, ':')) {
    if (!directory.empty()) directories.push_back(to_absolute_path(directory));
  }
  return join(directories, ":");
}

// Records the variables that the adapters query, so that a new adapter requires no change here.
std::vector<std::string> list_client_variables() {
  static thread_local std::vector<std::string> queried_names;
  adapters::HomeEnvironment home = adapters::HomeEnvironment::from_environment();
  home.get_variable = [](const char* name) { return get_env(queried_names.emplace_back(name).c_str()); };
  for (const adapters::Adapter* adapter : adapters::get_adapters()) adapter->get_roots(home);
  return std::exchange(queried_names, {});
}

std::string resolve_path_variable(const std::string& variable) {
  const std::string value = get_env(variable.c_str());
  const bool is_resolved_by_adapter =
      value.starts_with("~/") || is_one_of(variable, {"OPENCODE_DB", "PI_CONFIG_DIR"});
  return value.empty() || is_resolved_by_adapter ? value : to_absolute_path(value);
}

void validate_service_value(std::string_view name, std::string_view value) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  if (std::ranges::any_of(value, is_control) || to_valid_utf8(value) != value) {
    throw Error(tl::format(
        "{} contains a control character or invalid UTF-8, and cannot be written to a service file", name));
  }
}

}  // namespace

ServiceJob ServiceJob::from_current_process(const storage::Layout& layout) {
  ServiceJob job{find_stable_executable_path()};
  for (const std::string& name : list_client_variables())
    job.environment_variables[name] = resolve_path_variable(name);
  job.environment_variables["XDG_CONFIG_HOME"] = resolve_path_variable("XDG_CONFIG_HOME");
  job.environment_variables["TRANSCRIPT_LAKE_WATCH"] = get_env("TRANSCRIPT_LAKE_WATCH");
  job.environment_variables["HOME"] = adapters::HomeEnvironment::from_environment().directory;
  job.environment_variables["LAKE_DATA"] = layout.get_root();
  job.environment_variables["PATH"] = make_absolute_search_path();
  validate_service_value("the executable path", job.executable_path);
  for (const auto& [name, value] : job.environment_variables) validate_service_value(name, value);
  return job;
}

}  // namespace tl::service
