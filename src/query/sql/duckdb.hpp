#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/process.hpp"
#include "base/time.hpp"

// Runs the DuckDB command-line program as a child process.
namespace tl::sql {

/// Locates DuckDB: TRANSCRIPT_LAKE_DUCKDB if set; otherwise the bundled copy, else `duckdb` on PATH.
std::optional<std::string> find_duckdb();
/// Returns the error message to report when `find_duckdb` returns nullopt.
std::string describe_missing_duckdb();

/// DuckDB exited with an error. The message is DuckDB's and may quote stored text.
class DuckdbError : public Error {
 public:
  explicit DuckdbError(const ProcessResult& result);
  [[nodiscard]] int get_exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

/// Returns the path (/dev/fd/N) by which a child process can open the inherited `fd`.
std::string get_descriptor_path(const Fd& fd);

/// An unlinked temporary file. It is close-on-exec: only a DuckDB process whose script contains `get_path()`
/// inherits it.
class AnonymousTempFile {
 public:
  explicit AnonymousTempFile(std::string_view bytes = {});

  void write(std::string_view bytes);
  [[nodiscard]] std::string get_path() const { return get_descriptor_path(fd_); }

 private:
  Fd fd_;
};

/// `bundled` allows DuckDB to load the unsigned extension installed with this program.
enum class DuckdbBuild { any, bundled };

/// Runs `script` in an empty database, then each of `commands`, and stops at the first error. A command that
/// starts with a dot is a dot command; any other is entirely SQL. Throws `Error` if DuckDB is not found.
ProcessResult run_duckdb(std::string_view script, const std::vector<std::string>& commands = {},
                         DuckdbBuild build = DuckdbBuild::any);
/// Runs `script` while polling `watch`. A CPU time limit derived from `timeout` terminates DuckDB even if
/// this process is killed.
ProcessResult run_duckdb_watched(std::string_view script, Millis timeout, const ProcessMonitor& watch);
/// Runs `script`, then DuckDB's interactive shell on this process's standard streams. Returns its exit
/// status.
int run_duckdb_prompt(std::string_view script);

}  // namespace tl::sql
