#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <span>
#include <thread>

#ifdef __APPLE__
#include <libproc.h>
#include <mach-o/dyld.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): no macOS header declares it.

namespace tl {
namespace {

// Returns a child's null-terminated `envp`: `environment_overrides`, then the entries of `environ` with other
// names.
std::vector<char*> make_environment(const std::vector<std::string>& environment_overrides) {
  std::vector<char*> entries;
  entries.reserve(environment_overrides.size());
  for (const std::string& variable : environment_overrides)
    entries.push_back(const_cast<char*>(variable.c_str()));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto has_same_name = [&](std::string_view variable) {
      return std::string_view(*entry).starts_with(variable.substr(0, variable.find('=') + 1));
    };
    if (std::ranges::none_of(environment_overrides, has_same_name)) entries.push_back(*entry);
  }
  entries.push_back(nullptr);
  return entries;
}

// Starts the program with `streams` as its first descriptors and with default signal handling.
pid_t spawn(const std::vector<std::string>& arguments, std::span<const Fd> streams,
            const ChildOptions& options) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  const std::vector<char*> envp = make_environment(options.environment_overrides);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; const Fd& stream : streams)
    posix_spawn_file_actions_adddup2(&actions, stream.get(), target++);
  for (const int fd : options.inherited_fds) {
#ifdef __APPLE__
    posix_spawn_file_actions_addinherit_np(&actions, fd);
#else
    posix_spawn_file_actions_adddup2(&actions, fd, fd);  // Clears close-on-exec in the child only.
#endif
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (options.has_own_process_group ? POSIX_SPAWN_SETPGROUP : 0)));

  pid_t child_pid = 0;
  const int error = posix_spawn(&child_pid, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw IoError("run", arguments[0], error);
  if (options.on_start) options.on_start(child_pid);
  return child_pid;
}

int decode_wait_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

int wait_for_exit(pid_t child_pid) {
  int status = 0;
  while (::waitpid(child_pid, &status, 0) < 0 && errno == EINTR) {
  }
  return decode_wait_status(status);
}

// Starts the program and stores the parent's ends of its stdin, stdout and stderr in `parent_fds`.
pid_t spawn_piped(const std::vector<std::string>& arguments, std::array<Fd, 3>& parent_fds,
                  const ChildOptions& options) {
  // Another thread's child must not inherit a descriptor before it is marked close-on-exec.
  static std::mutex spawn_mutex;
  const std::scoped_lock lock(spawn_mutex);
  std::array<Fd, 3> child_fds;
  for (std::size_t stream = 0; stream < parent_fds.size(); ++stream) {
    // Input is a socket because `send` can report a closed reader without raising SIGPIPE.
    std::array<int, 2> fd_pair{};
    const int result =
        stream == 0 ? ::socketpair(AF_UNIX, SOCK_STREAM, 0, fd_pair.data()) : ::pipe(fd_pair.data());
    if (result != 0) throw IoError("run", arguments[0], errno);
    for (const int fd : fd_pair) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
    parent_fds[stream] = Fd(fd_pair[0]);
    child_fds[stream] = Fd(fd_pair[1]);
  }
  ::fcntl(parent_fds[0].get(), F_SETFL, O_NONBLOCK);
  return spawn(arguments, child_fds, options);
}

void read_available(Fd& stream, std::string& output) {
  std::array<char, 1 << 16> buffer;
  const ssize_t count = ::read(stream.get(), buffer.data(), buffer.size());
  if (count > 0) {
    output.append(buffer.data(), count);
  } else if (count == 0 || errno != EINTR) {
    stream = Fd();
  }
}

}  // namespace

std::string get_env(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string get_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string get_executable_path() {
#ifdef __APPLE__
  std::array<char, PATH_MAX> path{};
  std::uint32_t size = path.size();
  _NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.data()).string();
#else
  // Linux appends this suffix once an upgrade has replaced the executable.
  constexpr std::string_view kDeletedSuffix = " (deleted)";
  const std::string path = std::filesystem::read_symlink("/proc/self/exe").string();
  return path.ends_with(kDeletedSuffix) ? path.substr(0, path.size() - kDeletedSuffix.size()) : path;
#endif
}

std::string get_installed_file_path(std::string_view name) {
  return concat({get_parent_path(get_parent_path(get_executable_path())), "/lib/transcript-lake/", name});
}

std::optional<std::string> find_program(std::string_view name) {
  const auto is_executable = [](const std::string& path) {
    return ::access(path.c_str(), X_OK) == 0 && !is_directory(path);
  };
  if (name.contains('/'))
    return is_executable(std::string(name)) ? std::optional(std::string(name)) : std::nullopt;
  const std::string search_path = get_env("PATH");
  for (const std::string_view directory : split(search_path, ':')) {
    if (std::string path = join_path(directory, name); !directory.empty() && is_executable(path)) return path;
  }
  return std::nullopt;
}

std::uint64_t get_resident_bytes(int pid) {
#ifdef __APPLE__
  rusage_info_v2 usage{};
  ::proc_pid_rusage(pid, RUSAGE_INFO_V2, reinterpret_cast<rusage_info_t*>(&usage));
  return usage.ri_phys_footprint;
#else
  const auto file = File::open_if_present(concat({"/proc/", std::to_string(pid), "/statm"}));
  const std::string line = file ? file->read_at(0, 64) : "";
  const auto statm_fields = split(line, ' ');
  return statm_fields.size() > 1 ? parse_integer(statm_fields[1]).value_or(0) * ::sysconf(_SC_PAGESIZE) : 0;
#endif
}

ProcessResult run_captured(const std::vector<std::string>& arguments, std::string_view input,
                           const ProcessMonitor& monitor, const ChildOptions& options) {
  constexpr int kMonitorIntervalMs = 10;
  std::array<Fd, 3> streams;
  const pid_t child_pid = spawn_piped(arguments, streams, options);
  ProcessResult result;
  const auto kill_child = [&] {
    ::kill(child_pid, SIGKILL);
    result.exit_status = wait_for_exit(child_pid);
  };
  while (streams[1] || streams[2]) {
    try {
      if (monitor && !monitor(child_pid, result)) {
        kill_child();
        return result;
      }
    } catch (...) {
      kill_child();
      throw;
    }
    if (input.empty()) streams[0] = Fd();
    std::array<pollfd, 3> poll_fds{
        {{streams[0].get(), POLLOUT, 0}, {streams[1].get(), POLLIN, 0}, {streams[2].get(), POLLIN, 0}}};
    if (::poll(poll_fds.data(), poll_fds.size(), monitor ? kMonitorIntervalMs : -1) <= 0) continue;
    if (poll_fds[0].revents != 0) {
      const ssize_t count = ::send(streams[0].get(), input.data(), input.size(), MSG_NOSIGNAL);
      if (count >= 0) {
        input.remove_prefix(count);
      } else if (errno != EAGAIN && errno != EINTR) {
        input = {};
      }
    }
    if (poll_fds[1].revents != 0) read_available(streams[1], result.stdout_text);
    if (poll_fds[2].revents != 0) read_available(streams[2], result.stderr_text);
  }
  streams[0] = Fd();
  result.exit_status = wait_for_exit(child_pid);
  return result;
}

int run_attached(const std::vector<std::string>& arguments, const ChildOptions& options) {
  return wait_for_exit(spawn(arguments, {}, options));
}

BackgroundProcess::BackgroundProcess(const std::vector<std::string>& arguments, const ChildOptions& options) {
  std::array<Fd, 3> streams;
  pid_ = spawn_piped(arguments, streams, options);
  stdin_socket_ = std::move(streams[0]);
}

BackgroundProcess::~BackgroundProcess() {
  stdin_socket_ = Fd();
  if (!exit_status_) wait_for_exit(pid_);
}

std::optional<int> BackgroundProcess::poll_exit_status() {
  if (int wait_status = 0; !exit_status_ && ::waitpid(pid_, &wait_status, WNOHANG) == pid_)
    exit_status_ = decode_wait_status(wait_status);
  return exit_status_;
}

void enter_background_mode() {
  constexpr int kLowestPriority = 19;
  ::setpgid(0, 0);
  ::setpriority(PRIO_PROCESS, 0, kLowestPriority);
  const Fd dev_null(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(dev_null.get(), stream);
  std::thread([] {
    for (char byte = 0; ::read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    ::kill(-::getpid(), SIGKILL);
  }).detach();
}

void trim_memory() {
#ifdef __GLIBC__
  // By default, glibc raises the mmap threshold to the largest block freed so far, and retains twice that
  // amount of free memory in each thread's heap.
  ::mallopt(M_MMAP_THRESHOLD, 128 << 10);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 10);
  ::malloc_trim(0);
#endif
}

}  // namespace tl
