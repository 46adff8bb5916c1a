#include "base/error.hpp"

#include <system_error>

#include "base/text.hpp"

namespace tl {

IoError::IoError(std::string_view action, std::string_view path, int error_number)
    : Error(concat({"cannot ", action, " ", path, ": ", std::generic_category().message(error_number)})),
      error_number_(error_number) {}

}  // namespace tl
