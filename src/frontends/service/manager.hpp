#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/process.hpp"
#include "frontends/service/job.hpp"

namespace tl::service {

/// The operations of one service manager. They throw `Error` if its command-line tool is missing or fails.
struct ServiceManager {
  std::string_view name;
  std::string (*get_file_path)();
  std::string (*format_file)(const ServiceJob& job);
  /// Returns `running`, `stopped`, or a manager-specific state name.
  std::string (*get_state)();
  /// Starts or restarts the service defined in `file_path`, and enables it at login.
  void (*start)(const std::string& file_path);
  void (*stop)();
  /// Notifies the manager that the service file was changed or removed.
  void (*reload)();
  /// Returns the path of the service's log, or the command that displays it.
  std::string (*get_log_location)();
};

extern const ServiceManager kSystemd;
extern const ServiceManager kLaunchd;

/// Writes the service file and starts the service. On failure, restores the previous file, or removes the new
/// one if none existed.
void install_service(const ServiceManager& manager, const ServiceJob& job);
/// Stops the service and removes its file. Returns false if it was not installed.
bool uninstall_service(const ServiceManager& manager);

/// Runs a service manager command on construction, and holds its result.
struct ManagerCommand : ProcessResult {
  /// Throws `Error` if `arguments[0]` is not on PATH.
  explicit ManagerCommand(std::vector<std::string> arguments);
  /// Throws `Error` with the command's output if the exit status is not 0.
  void require_success() const;

  std::string command_line;
};

}  // namespace tl::service
