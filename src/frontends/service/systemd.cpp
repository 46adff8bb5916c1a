#include "adapters/adapter.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "frontends/service/manager.hpp"

namespace tl::service {
namespace {

constexpr const char* kUnitName = "transcript-lake-stream.service";

ManagerCommand run_systemctl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"systemctl", "--user"});
  return ManagerCommand(std::move(arguments));
}

std::string quote_unit_value(std::string_view text) {
  return concat(
      {"\"", replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "%", "%%"), "\""});
}

// systemd rejects these characters in the executable path but accepts them in arguments, so such a path is
// run through `sh`.
std::string format_exec_command(const std::string& program) {
  if (program.find_first_of("\"'\\$*?[") == std::string::npos) return quote_unit_value(program);
  return R"(/bin/sh -c 'exec "$$@"' sh )" + quote_unit_value(replace_all(program, "$", "$$"));
}

std::string format_unit_file(const ServiceJob& job) {
  std::string environment_lines;
  std::vector<std::string> unset_names;
  for (const auto& [name, value] : job.environment_variables) {
    if (value.empty()) {
      unset_names.push_back(name);
    } else {
      environment_lines += concat({"Environment=", quote_unit_value(concat({name, "=", value})), "\n"});
    }
  }
  return tl::format(R"([Unit]
Description=Transcript Lake stream
StartLimitIntervalSec=0

[Service]
ExecStart={} stream --json
{}UnsetEnvironment={}
Restart=always
RestartSec=10

[Install]
WantedBy=default.target
)",
                    format_exec_command(job.executable_path), environment_lines, join(unset_names, " "));
}

std::string get_unit_path() {
  const std::string xdg_config_home = get_env("XDG_CONFIG_HOME");
  const std::string config_directory =
      xdg_config_home.starts_with('/') ? xdg_config_home
                                       : adapters::HomeEnvironment::from_environment().get_path(".config");
  return join_path(config_directory, concat({"systemd/user/", kUnitName}));
}

std::string get_systemd_state() {
  constexpr int kInactiveStatus = 3;
  constexpr int kUnknownUnitStatus = 4;
  const ManagerCommand command = run_systemctl({"is-active", kUnitName});
  if (command.exit_status == 0) return "running";
  if (command.exit_status != kInactiveStatus && command.exit_status != kUnknownUnitStatus)
    command.require_success();
  const std::string_view state_name = trim(command.stdout_text);
  return std::string(is_one_of(state_name, {"", "inactive", "unknown"}) ? "stopped" : state_name);
}

void reload_systemd() { run_systemctl({"daemon-reload"}).require_success(); }

// Pass the absolute path to `enable`, because systemd's XDG_CONFIG_HOME can differ from the shell's.
void start_systemd_job(const std::string& file_path) {
  reload_systemd();
  run_systemctl({"enable", file_path}).require_success();
  run_systemctl({"restart", kUnitName}).require_success();
}

}  // namespace

constexpr ServiceManager kSystemd{
    .name = "systemd",
    .get_file_path = get_unit_path,
    .format_file = format_unit_file,
    .get_state = get_systemd_state,
    .start = start_systemd_job,
    .stop = [] { run_systemctl({"disable", "--now", kUnitName}).require_success(); },
    .reload = reload_systemd,
    .get_log_location = [] { return concat({"journalctl --user --unit ", kUnitName}); },
};

}  // namespace tl::service
