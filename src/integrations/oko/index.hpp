#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/sqlite/database.hpp"
#include "base/time.hpp"
#include "config/settings/settings.hpp"

// Read-only access to the SQLite index that Oko builds from the lake's export.
namespace tl::oko {

inline constexpr const char* kIndexVariable = "TRANSCRIPT_LAKE_OKO_INDEX";

/// Returns TRANSCRIPT_LAKE_OKO_INDEX, else `settings.oko_index`, else Oko's default path on macOS.
std::string get_index_path(const Settings& settings);

/// Returns OKO_CLI, else `oko-cli`.
std::string get_program_name();

struct IndexSummary {
  std::string path;
  bool exists = false;
  std::optional<std::int64_t> session_count;
  std::optional<Millis> newest_mtime, newest_activity;
  std::optional<std::string> error;  ///< Set if the index exists but cannot be read.
};

IndexSummary summarize_index(std::string path);

/// Converts Oko's epoch seconds to milliseconds. Returns nullopt if the value is out of range.
std::optional<Millis> read_time_column(const sqlite::Statement& row, int column);

/// Calls `read_function` on the index at `path`. Retries on concurrent modification, because the index may
/// have been opened without a lock.
template <class ReadFunction>
auto read_index(const std::string& path, const ReadFunction& read_function) {
  constexpr int kMaxAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    const sqlite::Database index(path);
    try {
      auto result = read_function(index);
      if (!index.was_modified()) return result;
      throw Error(
          tl::format("Oko index {} was modified during each of {} read attempts", path, kMaxAttempts));
    } catch (const Error&) {
      if (!index.was_modified() || attempt == kMaxAttempts) throw;
    }
  }
}

}  // namespace tl::oko
