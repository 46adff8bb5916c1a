#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace tl {

/// Returns the value of the environment variable `name`, or an empty string if it is unset.
std::string get_env(const char* name);
std::string get_host_name();
/// Returns the path of the running executable, with symbolic links resolved.
std::string get_executable_path();
/// Returns the path of `name` in `../lib/transcript-lake/`, relative to the executable's directory.
std::string get_installed_file_path(std::string_view name);
/// Searches PATH, unless `name` contains a slash.
std::optional<std::string> find_program(std::string_view name);

struct ProcessResult {
  int exit_status = 0;  ///< The exit code, or 128 plus the number of the terminating signal.
  std::string stdout_text;
  std::string stderr_text;
};

/// Called at least every 10 ms with the child's pid and its output so far. The child is killed if the
/// callback returns false or throws.
using ProcessMonitor = std::function<bool(int pid, const ProcessResult& partial_result)>;
/// Returns the current resident set size of the process `pid`.
std::uint64_t get_resident_bytes(int pid);

struct ChildOptions {
  /// Close-on-exec descriptors that only this child inherits, under the same numbers.
  std::vector<int> inherited_fds;
  std::vector<std::string>
      environment_overrides;  ///< `NAME=VALUE` entries that override this process's environment.
  bool has_own_process_group = false;
  std::function<void(int pid)> on_start;
};

/// Runs the executable at `arguments[0]` without a shell, writes `input` to its stdin, and captures its
/// stdout and stderr.
ProcessResult run_captured(const std::vector<std::string>& arguments, std::string_view input = {},
                           const ProcessMonitor& monitor = {}, const ChildOptions& options = {});
/// Runs the executable at `arguments[0]` with this process's standard streams, and returns its exit status.
int run_attached(const std::vector<std::string>& arguments, const ChildOptions& options = {});

/// A child process that must exit when its stdin closes, as `enter_background_mode` ensures, so that it
/// cannot outlive this object or this process.
class BackgroundProcess {
 public:
  explicit BackgroundProcess(const std::vector<std::string>& arguments, const ChildOptions& options = {});
  BackgroundProcess(const BackgroundProcess&) = delete;
  BackgroundProcess& operator=(const BackgroundProcess&) = delete;
  ~BackgroundProcess();

  /// Returns `std::nullopt` while the child is running.
  std::optional<int> poll_exit_status();
  /// The socket that is connected to the child's standard input.
  [[nodiscard]] int get_input_fd() const { return stdin_socket_.get(); }

 private:
  Fd stdin_socket_;
  int pid_ = 0;
  std::optional<int> exit_status_;
};

/// Sets the lowest CPU priority, discards stdout and stderr, and kills this process and its children when
/// stdin closes.
void enter_background_mode();

/// Returns free heap memory to the operating system, and makes later frees of large blocks do so immediately.
void trim_memory();

}  // namespace tl
