#include "base/term/output.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.hpp"

namespace tl::term {

bool flush_stdout() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return true;
  const int error_number = errno;
  // If an earlier write failed, `errno` may have been overwritten since.
  pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
  if (error_number == EPIPE || (::poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) != 0))
    return false;
  throw IoError("write", "the output", error_number);
}

}  // namespace tl::term
