#include "ingest/prefetch.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <utility>

#include "base/file.hpp"

namespace tl::ingest {

void prefetch_file([[maybe_unused]] const std::string& path, [[maybe_unused]] std::size_t size_bytes) {
#ifdef __linux__
  // Prefetch only if this thread's `ru_inblock` grew since the last call. Prefetching increments it too, so
  // it continues until a file is already cached.
  thread_local long previous_block_count = 0;
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  if (std::exchange(previous_block_count, usage.ru_inblock) == usage.ru_inblock) return;
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (file) ::posix_fadvise(file.get(), 0, static_cast<off_t>(size_bytes), POSIX_FADV_WILLNEED);
#endif
}

}  // namespace tl::ingest
