#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace tl::adapters {

/// Reads a source file, decompressing it if its name ends in `.zst` or `.gz`.
class SourceInput {
 public:
  static std::unique_ptr<SourceInput> open(File file);
  static bool is_compressed(std::string_view path);
  virtual ~SourceInput() = default;

  /// Reads `size` bytes into `destination`, or fewer at the end of the source, and returns the byte count. A
  /// compressed source requires increasing offsets, and throws `Error` if it is corrupt.
  virtual std::size_t read_at(std::uint64_t offset, char* destination, std::size_t size) = 0;
  /// Whether a compressed source ended in the middle of a frame.
  [[nodiscard]] virtual bool is_truncated() const { return false; }
};

}  // namespace tl::adapters
