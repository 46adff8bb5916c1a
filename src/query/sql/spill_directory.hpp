#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/process.hpp"

namespace tl::sql {

/// Returns TMPDIR, else /tmp.
std::string get_temporary_directory();

/// A private directory for the data that one DuckDB process cannot keep in memory. That data includes stored
/// text, so if this process is killed, a watchdog process kills DuckDB and removes the directory.
class SpillDirectory {
 public:
  SpillDirectory();
  SpillDirectory(const SpillDirectory&) = delete;
  SpillDirectory& operator=(const SpillDirectory&) = delete;
  ~SpillDirectory();

  /// Empty if the temporary directory is not writable. DuckDB then does not spill.
  [[nodiscard]] const std::string& get_path() const { return path_; }
  /// Sends `pid`, the DuckDB process that uses the directory, to the watchdog.
  void watch_child(int pid);

 private:
  void send_line(std::string_view text) const;

  bool has_child_ = false;
  std::string path_;
  Fd lock_;
  std::optional<BackgroundProcess> watchdog_;
};

/// Removes this user's spill directories whose process was killed together with its watchdog.
void remove_stale_spill_directories();

}  // namespace tl::sql
