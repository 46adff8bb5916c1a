#pragma once

#include <optional>

#include "base/time.hpp"

namespace tl::stream {

/// A one-shot deadline on the monotonic clock.
class DeadlineTimer {
 public:
  /// Does nothing if a deadline is already set.
  void start(Millis delay) { deadline_ = deadline_.value_or(monotonic_now() + delay); }
  void restart(Millis delay) { deadline_ = monotonic_now() + delay; }
  [[nodiscard]] std::optional<Millis> get_deadline() const { return deadline_; }

  bool consume_if_expired() {
    if (!deadline_ || monotonic_now() < *deadline_) return false;
    deadline_.reset();
    return true;
  }

 private:
  std::optional<Millis> deadline_;
};

}  // namespace tl::stream
