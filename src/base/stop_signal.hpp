#pragma once

#include <atomic>

namespace tl {

/// Converts SIGINT, SIGTERM and SIGHUP into a stop request, exposed as a flag and as a pollable descriptor.
class StopSignal {
 public:
  /// Installs the handlers on the first call.
  static StopSignal& get_instance();

  [[nodiscard]] const std::atomic<bool>& get_flag() const { return is_requested_; }
  /// Readable once a stop is requested.
  [[nodiscard]] int get_fd() const { return pipe_fds_[0]; }
  void request_stop();

 private:
  StopSignal();

  std::atomic<bool> is_requested_ = false;
  int pipe_fds_[2] = {-1, -1};
};

}  // namespace tl
