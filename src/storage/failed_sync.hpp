#pragma once

#include <cstdint>
#include <string>

#include "base/disk.hpp"
#include "storage/layout.hpp"

namespace tl::storage {

/// Rewrites the rows of `path` from `offset` to the end, since after a failed sync they may exist only in the
/// page cache. Rows that are already lost read as zero bytes and are removed; no saved cursor covers them.
void rewrite_unsynced_rows(Disk& disk, const Layout& layout, const std::string& path, std::uint64_t offset);

}  // namespace tl::storage
