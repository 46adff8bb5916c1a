#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tl {

/// A failure whose message is written for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Another process holds a lock on the file. A retry may succeed even if the file does not change.
class FileLockedError : public Error {
 public:
  using Error::Error;
};

/// A system call failed. The cause, such as a full disk, may be transient, so a retry may succeed.
class IoError : public Error {
 public:
  /// The message is "cannot ACTION PATH: REASON", where REASON describes `error_number`.
  IoError(std::string_view action, std::string_view path, int error_number);
  IoError(int error_number, const std::string& message) : Error(message), error_number_(error_number) {}
  [[nodiscard]] int get_errno() const { return error_number_; }

 private:
  int error_number_;
};

}  // namespace tl
