#pragma once

namespace tl::term {

/// Flushes stdout. Returns false if its reader has closed it, as `head` does. Throws `IoError` if this or an
/// earlier write failed for any other reason.
[[nodiscard]] bool flush_stdout();

}  // namespace tl::term
