#pragma once

#include <cstddef>
#include <string>

namespace tl::ingest {

/// Asks the kernel to prefetch the first `size_bytes` of `path`, so that disk I/O overlaps with parsing. Does
/// nothing while this thread's reads are served from the page cache.
void prefetch_file(const std::string& path, std::size_t size_bytes);

}  // namespace tl::ingest
