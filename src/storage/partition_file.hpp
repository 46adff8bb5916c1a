#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "base/file.hpp"
#include "storage/partition.hpp"

namespace tl::storage {

/// An open partition, and the only code that reads one. Sizes and offsets refer to the NDJSON text. The
/// ledger and the label files have the same line rules, so code that handles them with partitions uses it
/// too.
///
/// A last line without a newline is a torn write, unless it is a complete JSON object, as some editors save
/// it. No proper prefix of a row is a complete object.
class PartitionFile {
 public:
  using LineVisitor = std::function<void(std::string_view line, std::uint64_t offset)>;

  /// Throws `IoError`.
  explicit PartitionFile(std::string path) : file_(std::move(path)) {}
  /// Returns nothing if `path` does not exist. Throws `IoError` on any other failure.
  static std::optional<PartitionFile> open_if_present(const std::string& path);

  [[nodiscard]] const std::string& get_path() const { return file_.get_path(); }
  [[nodiscard]] PartitionVersion get_version() const;
  [[nodiscard]] std::uint64_t get_size() const { return get_version().size; }

  /// Reads `size` bytes into `buffer`, or fewer at the end. Returns the number of bytes read.
  std::size_t read_at(std::uint64_t offset, void* buffer, std::size_t size) const {
    return file_.read_at(offset, buffer, size);
  }
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t size) const {
    return file_.read_at(offset, size);
  }
  /// Returns the line that starts at `offset`, without its newline.
  [[nodiscard]] std::string read_line_at(std::uint64_t offset) const;

  /// Visits each newline-terminated line within `[begin_offset, end_offset)`. Returns the offset just past
  /// the last one.
  std::uint64_t for_each_line(const LineVisitor& visit, std::uint64_t begin_offset = 0,
                              std::uint64_t end_offset = UINT64_MAX) const;
  /// Like `for_each_line`, but also visits a complete last row that has no newline. The returned offset
  /// counts the missing newline.
  std::uint64_t for_each_row(const LineVisitor& visit, std::uint64_t begin_offset = 0,
                             std::uint64_t end_offset = UINT64_MAX) const;

  /// Returns the offset just past the last newline before `end_offset`, or 0 if there is none.
  [[nodiscard]] std::uint64_t find_last_line_end(std::uint64_t end_offset) const;
  /// Whether the first `size` bytes end in the middle of a row.
  [[nodiscard]] bool has_torn_row(std::uint64_t size) const;

 private:
  explicit PartitionFile(File file) : file_(std::move(file)) {}

  File file_;
};

/// Appends the newline to a complete last row of `path`, and truncates a torn one. Returns whether the file
/// changed.
bool repair_last_row(Disk& disk, const std::string& path);

}  // namespace tl::storage
