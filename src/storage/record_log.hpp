#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "base/json.hpp"
#include "storage/layout.hpp"
#include "storage/lease.hpp"

namespace tl::storage {

/// An append-only log of the user's own records, in `NAME/NAME.ndjson`. It has its own lock, so appending
/// neither waits for the stream nor blocks it.
class RecordLog {
 public:
  /// `record` is a missing value if the line is not JSON.
  using Visitor = std::function<void(json::Value record, const std::string& path, std::uint64_t line_number)>;

  RecordLog(Layout layout, std::string_view name) : layout_(std::move(layout)), name_(name) {}

  /// Throws `BusyError` after 30 s.
  [[nodiscard]] FileLock acquire_lock() const;
  /// Under the lock, repairs a torn last line and durably appends the NDJSON that `build_lines` returns.
  void append(Disk& disk, const std::function<std::string()>& build_lines) const;
  /// Visits the non-blank lines of every NDJSON file in the directory, including a sync tool's copies.
  void for_each_record(const Visitor& visit) const;

 private:
  Layout layout_;
  std::string name_;
};

}  // namespace tl::storage
