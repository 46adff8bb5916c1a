#pragma once

#include <exception>
#include <new>
#include <string_view>

#include "base/error.hpp"
#include "storage/lease.hpp"

namespace tl::stream {

/// An `Error` other than `IoError` and `storage::BusyError` requires user action. Any other exception, such
/// as `std::bad_alloc` or a failure to start a thread, may be transient.
inline bool is_retryable(const std::exception& error) {
  return dynamic_cast<const Error*>(&error) == nullptr || dynamic_cast<const IoError*>(&error) != nullptr ||
         dynamic_cast<const storage::BusyError*>(&error) != nullptr;
}

inline std::string_view describe_failure(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace tl::stream
