#pragma once

#include "base/file.hpp"
#include "storage/layout.hpp"

namespace tl::stream {

/// The directory that was at the lake's root path when the stream started. A write creates missing parent
/// directories, so the stream checks `is_present` first, to avoid creating a new lake where a moved one was.
class LakeDirectory {
 public:
  /// The root must exist.
  explicit LakeDirectory(storage::Layout layout);

  [[nodiscard]] const storage::Layout& get_layout() const { return layout_; }
  /// Whether the root path still refers to the same inode.
  [[nodiscard]] bool is_present() const;

 private:
  const storage::Layout layout_;
  const File directory_;  // Kept open so that its inode number is not reused.
};

}  // namespace tl::stream
