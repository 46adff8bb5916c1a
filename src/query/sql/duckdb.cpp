#include "query/sql/duckdb.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>

#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "query/sql/spill_directory.hpp"
#include "query/sql/structured_error.hpp"
#include "query/sql/syntax.hpp"

namespace tl::sql {
namespace {

constexpr const char* kDuckdbVariable = "TRANSCRIPT_LAKE_DUCKDB";
constexpr std::string_view kDescriptorDirectory = "/dev/fd/";

Fd open_anonymous_file() {
#ifdef __linux__
  return Fd(::memfd_create("transcript-lake", MFD_CLOEXEC));
#else
  std::string path = join_path(get_temporary_directory(), "transcript-lake-XXXXXX");
  Fd fd(::mkostemp(path.data(), O_CLOEXEC));
  if (fd) ::unlink(path.c_str());
  return fd;
#endif
}

std::string require_duckdb_path() {
  if (auto path = find_duckdb()) return *path;
  throw Error(describe_missing_duckdb());
}

// Returns the descriptors of the `AnonymousTempFile`s whose paths occur in `script`.
std::vector<int> find_temp_file_fds(std::string_view script) {
  std::vector<int> fds;
  for (std::size_t start = 0; (start = script.find(kDescriptorDirectory)) != std::string_view::npos;) {
    script.remove_prefix(start + kDescriptorDirectory.size());
    int fd = -1;
    std::from_chars(script.data(), script.data() + script.size(), fd);
    // A search term can also look like /dev/fd/N, so accept only unlinked regular files.
    struct stat status{};
    if (::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0) fds.push_back(fd);
  }
  return fds;
}

// The script file and the process options for one run of DuckDB.
struct DuckdbLaunch {
  // By default DuckDB downloads extensions, follows TZ, and spills into the working directory. From version
  // 2.0 it also changes its output format when a coding agent's variables are set.
  explicit DuckdbLaunch(std::string_view script, SpillDirectory* spill_directory = nullptr)
      : script_file(tl::format(
            "SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; SET temp_directory = {};\n{}\n",
            quote_literal(spill_directory != nullptr ? spill_directory->get_path() : ""), script)),
        options{.inherited_fds = find_temp_file_fds(concat({script_file.get_path(), "\n", script})),
                .environment_overrides = {"DUCKDB_AGENT_MODE=0"}} {
    if (spill_directory != nullptr)
      options.on_start = [spill_directory](int pid) { spill_directory->watch_child(pid); };
  }

  AnonymousTempFile script_file;
  ChildOptions options;
};

std::vector<std::string> make_batch_arguments(const AnonymousTempFile& script) {
  return {require_duckdb_path(), "-no-init", "-batch", "-bail", "-c", ".read " + script.get_path()};
}

// Returns false if the version of `program` cannot be determined.
bool is_too_old(const std::string& program) {
  constexpr std::pair<std::int64_t, std::int64_t> kMinVersion{1, 5};
  const std::string output = run_captured({program, "-version"}).stdout_text;
  if (!output.starts_with('v')) return false;
  const std::vector<std::string_view> parts = split(std::string_view(output).substr(1), '.');
  if (parts.size() < 2) return false;
  const auto major_version = parse_integer(parts[0]);
  const auto minor_version = parse_integer(parts[1]);
  return major_version && minor_version && std::pair(*major_version, *minor_version) < kMinVersion;
}

std::string describe_failure(const ProcessResult& result) {
  const std::string_view stderr_text = trim(result.stderr_text);
  if (stderr_text.empty()) return tl::format("DuckDB exited with status {}", result.exit_status);
  if (const auto error = StructuredError::parse(stderr_text)) return error->format();
  // An old version rejects the command line, so it prints no result.
  if (const auto program = find_duckdb(); program && result.stdout_text.empty() && is_too_old(*program))
    return tl::format("{} is too old; this command needs DuckDB 1.5, see https://duckdb.org/install",
                      *program);
  return std::string(stderr_text);
}

}  // namespace

std::optional<std::string> find_duckdb() {
  if (const std::string name = get_env(kDuckdbVariable); !name.empty()) return find_program(name);
  return find_program(get_installed_file_path("duckdb")).or_else([] { return find_program("duckdb"); });
}

std::string describe_missing_duckdb() {
  if (const std::string name = get_env(kDuckdbVariable); !name.empty()) {
    return tl::format("{} is '{}', which is not an executable file", kDuckdbVariable, name);
  }
  return "SQL needs DuckDB 1.5, and there is no 'duckdb' on PATH; see https://duckdb.org/install";
}

DuckdbError::DuckdbError(const ProcessResult& result)
    : Error(describe_failure(result)), exit_status_(result.exit_status) {}

AnonymousTempFile::AnonymousTempFile(std::string_view bytes) : fd_(open_anonymous_file()) {
  if (!fd_) throw IoError("create", "a temporary file", errno);
  write(bytes);
}

void AnonymousTempFile::write(std::string_view bytes) {
  // On macOS, a reader of /dev/fd/N shares this descriptor's file offset, so the offset must stay 0.
  off_t end_offset = ::lseek(fd_.get(), 0, SEEK_END);
  ::lseek(fd_.get(), 0, SEEK_SET);
  while (!bytes.empty()) {
    const ssize_t written_bytes = ::pwrite(fd_.get(), bytes.data(), bytes.size(), end_offset);
    if (written_bytes < 0 && errno == EINTR) continue;
    if (written_bytes < 0) throw IoError("write", "a temporary file", errno);
    bytes.remove_prefix(written_bytes);
    end_offset += written_bytes;
  }
}

std::string get_descriptor_path(const Fd& fd) { return tl::format("{}{}", kDescriptorDirectory, fd.get()); }

ProcessResult run_duckdb(std::string_view script, const std::vector<std::string>& commands,
                         DuckdbBuild build) {
  SpillDirectory spill_directory;
  const DuckdbLaunch launch(script, &spill_directory);
  std::vector<std::string> arguments = make_batch_arguments(launch.script_file);
  if (build == DuckdbBuild::bundled) arguments.insert(arguments.begin() + 1, "-unsigned");
  for (const std::string& command : commands) arguments.insert(arguments.end(), {"-c", command});
  return run_captured(arguments, {}, {}, launch.options);
}

ProcessResult run_duckdb_watched(std::string_view script, Millis timeout, const ProcessMonitor& watch) {
  const DuckdbLaunch launch(tl::format("SET threads = {};\n{}", get_worker_count(), script));
  std::vector<std::string> arguments = make_batch_arguments(launch.script_file);
  const std::string ulimit_command = tl::format(R"(ulimit -c 0; ulimit -t {} 2>&-; exec "$@")",
                                                (timeout / kSecond + 2) * get_worker_count());
  arguments.insert(arguments.begin(), {"/bin/sh", "-c", ulimit_command, "sh"});
  return run_captured(arguments, {}, watch, launch.options);
}

int run_duckdb_prompt(std::string_view script) {
  SpillDirectory spill_directory;
  const DuckdbLaunch launch(script, &spill_directory);
  // Ctrl-C signals both processes, but should only cancel DuckDB's running query.
  const auto previous_handler = std::signal(SIGINT, [](int) {});
  const int status = run_attached(
      {require_duckdb_path(), "-no-init", "-cmd", ".read " + launch.script_file.get_path()}, launch.options);
  std::signal(SIGINT, previous_handler);
  return status;
}

}  // namespace tl::sql
