#include "frontends/service/manager.hpp"

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"

namespace tl::service {

ManagerCommand::ManagerCommand(std::vector<std::string> arguments) : command_line(join(arguments, " ")) {
  const auto program = find_program(arguments[0]);
  if (!program) {
    throw Error(
        tl::format("cannot manage the service: '{}' was not found on PATH; run "
                   "'transcript-lake stream' under another process supervisor",
                   arguments[0]));
  }
  arguments[0] = *program;
  static_cast<ProcessResult&>(*this) = run_captured(arguments);
}

void ManagerCommand::require_success() const {
  if (exit_status == 0) return;
  const std::string_view message =
      get_non_empty(trim(stderr_text), get_non_empty(trim(stdout_text), "no output"));
  throw Error(
      term::to_single_line(tl::format("'{}' failed with status {}: {}", command_line, exit_status, message)));
}

void install_service(const ServiceManager& manager, const ServiceJob& job) {
  const std::string path = manager.get_file_path();
  const auto previous_content = read_file_if_present(path);
  const bool was_running = previous_content && manager.get_state() == "running";
  write_atomically(Disk::get_default(), path, manager.format_file(job));
  try {
    manager.start(path);
  } catch (const Error&) {
    try {
      if (previous_content) write_atomically(Disk::get_default(), path, *previous_content);
      if (previous_content && !was_running) manager.reload();
      if (was_running) manager.start(path);
      if (!previous_content) manager.stop();
    } catch (const Error& rollback_error) {
      tl::eprintln("warning: cannot roll back the installation of {}: {}", path, rollback_error.what());
    }
    if (!previous_content) Disk::get_default().remove(path);
    throw;
  }
}

bool uninstall_service(const ServiceManager& manager) {
  const std::string path = manager.get_file_path();
  if (!exists(path)) return false;
  manager.stop();
  Disk::get_default().remove(path);
  manager.reload();
  return true;
}

}  // namespace tl::service
