#include "ingest/stream/lake_directory.hpp"

namespace tl::stream {

LakeDirectory::LakeDirectory(storage::Layout layout)
    : layout_(std::move(layout)), directory_(layout_.get_root()) {}

bool LakeDirectory::is_present() const {
  const auto status = get_file_status(layout_.get_root());
  return status && status->inode == directory_.get_status().inode;
}

}  // namespace tl::stream
