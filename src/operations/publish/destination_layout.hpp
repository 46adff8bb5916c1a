#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "query/sql/duckdb.hpp"

// The file layout of a destination. docs/teams.md lists the columns.
//
//   events/lake=ID/runtime=R/date=D/TIME-RANDOM-NUMBER.parquet   one batch, of the run TIME-RANDOM
//   labels/lake=ID/labels.parquet                                present even if the lake has no labels
//
// There is no manifest, so any query engine can read the files directly. Readers must deduplicate events
// (sql/published.sql), which is required anyway when lakes share events.
namespace tl::publishing {

std::string get_events_directory(std::string_view lake_id);
std::string get_labels_directory(std::string_view lake_id);
std::string get_labels_name(std::string_view lake_id);

struct PublishRun {
  std::string name;  ///< TIME-RANDOM; sorts chronologically.
  Millis start_time_ms = 0;

  static PublishRun create();
  /// Parses the run from a batch file path. Returns `std::nullopt` if `path` is not a batch file.
  static std::optional<PublishRun> from_batch_path(std::string_view path);
  [[nodiscard]] std::string format_batch_name(std::size_t batch_index) const;
};

/// Appends the partition row `line`, a JSON object, to `out` in the input format of `build_batch_query`.
void append_batch_line(std::string& out, std::string_view line, std::string_view event_id,
                       std::uint64_t offset);
/// Returns the SQL that converts `lines` to the rows of the batch file `name`, a path relative to the
/// destination.
std::string build_batch_query(std::string_view lake_id, std::string_view name,
                              const sql::AnonymousTempFile& lines);

}  // namespace tl::publishing
