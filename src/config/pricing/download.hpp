#pragma once

#include <cstddef>
#include <string>

namespace tl::pricing {

/// Returns the response body of `url` (HTTP or HTTPS), following redirects. Throws `Error` on any failure, on
/// an HTTP error status, and if the body exceeds `max_bytes`.
std::string download_url(const std::string& url, std::size_t max_bytes);

}  // namespace tl::pricing
