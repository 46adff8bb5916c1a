#pragma once

#include <string_view>

#include "frontends/http/http.hpp"

namespace tl::http {

/// Returns the embedded file of the web page at `path`. Throws `HttpError` (404) if there is none.
Response get_static_file(std::string_view path);

}  // namespace tl::http
