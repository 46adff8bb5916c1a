#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/json.hpp"
#include "base/time.hpp"
#include "model/stored_row.hpp"
#include "storage/partition_file.hpp"

// Reads a partition in byte ranges. A line belongs to the range in which it starts, so ranges may be split
// at any offset.
namespace tl::index {

/// Reuses its buffer across reads. Not thread-safe.
class LineReader {
 public:
  struct Lines {
    /// Complete lines, followed by `json::Parser::kPaddingBytes` readable bytes. Valid until the next `read`.
    std::string_view text;
    std::uint64_t offset = 0;
  };

  /// Returns the lines that start in `[begin, end)` and whose newline is within the first `size` bytes.
  Lines read(const storage::PartitionFile& file, std::uint64_t begin, std::uint64_t end, std::uint64_t size);

 private:
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
};

}  // namespace tl::index
