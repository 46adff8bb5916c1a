#pragma once

#include <string>
#include <string_view>

namespace tl::storage {

/// Builds the paths of the files and directories in a lake. docs/lake.md describes each file.
class Layout {
 public:
  /// `root` is absolute.
  explicit Layout(std::string root) : root_(std::move(root)) {}

  [[nodiscard]] const std::string& get_root() const { return root_; }
  [[nodiscard]] std::string get_path(std::string_view relative_path) const;
  /// The inverse of `get_path`.
  [[nodiscard]] std::string_view get_relative_path(std::string_view absolute_path) const;

  [[nodiscard]] std::string get_events_directory() const { return get_path("events"); }
  [[nodiscard]] std::string get_cursors_path() const { return get_path("cursors.json"); }
  [[nodiscard]] std::string get_ledger_path() const { return get_path("ledger.ndjson"); }
  [[nodiscard]] std::string get_stream_status_path() const { return get_path("stream-status.json"); }
  [[nodiscard]] std::string get_labels_directory() const { return get_path("labels"); }
  [[nodiscard]] std::string get_projection_directory() const { return get_path("exports/oko"); }
  [[nodiscard]] std::string get_publish_staging_directory() const { return get_path("staging/publish"); }
  [[nodiscard]] std::string get_parquet_directory() const { return get_path("parquet"); }
  [[nodiscard]] std::string get_index_directory() const { return get_path("index"); }
  [[nodiscard]] std::string get_catalog_directory() const { return get_path("catalog"); }

  /// `date` is YYYY-MM-DD, and `name` has no extension.
  [[nodiscard]] std::string get_partition_path(std::string_view runtime, std::string_view date,
                                               std::string_view name) const;

 private:
  std::string root_;
};

/// Throws `Error` if the root is not a lake and contains unrelated files in a directory whose contents a lake
/// may replace or delete.
void require_no_unrelated_files(const Layout& layout);

}  // namespace tl::storage
