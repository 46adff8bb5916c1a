#include "integrations/oko/index.hpp"

#include <cmath>

#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace tl::oko {

std::optional<Millis> read_time_column(const sqlite::Statement& row, int column) {
  const double time = row.get_number(column) * kSecond;
  if (time <= 0 || time > static_cast<double>(kMaxTime)) return std::nullopt;
  return std::llround(time);
}

std::string get_index_path(const Settings& settings) {
  if (const std::string configured_path = get_env(kIndexVariable); !configured_path.empty())
    return to_absolute_path(configured_path);
  if (!settings.oko_index_path.empty()) return settings.oko_index_path;
  return join_path(get_env("HOME"), "Library/Application Support/Oko/transcript-index.sqlite");
}

std::string get_program_name() { return std::string(get_non_empty(get_env("OKO_CLI"), "oko-cli")); }

IndexSummary summarize_index(std::string path) {
  IndexSummary summary{.path = std::move(path)};
  summary.exists = exists(summary.path);
  if (!summary.exists) return summary;
  try {
    return read_index(summary.path, [&](const sqlite::Database& index) {
      sqlite::Statement row =
          index.prepare("SELECT count(*), max(mtime), max(coalesce(last_activity, mtime)) FROM sessions");
      row.step();
      return IndexSummary{.path = summary.path,
                          .exists = true,
                          .session_count = row.get_integer(0),
                          .newest_mtime = read_time_column(row, 1),
                          .newest_activity = read_time_column(row, 2)};
    });
  } catch (const Error& error) {
    summary.error = error.what();
    return summary;
  }
}

}  // namespace tl::oko
