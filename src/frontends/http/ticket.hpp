#pragma once

#include <atomic>
#include <string>

#include "base/hash.hpp"
#include "base/time.hpp"

namespace tl::http {

/// A secret that can be exchanged for the token once, within `kLifetimeMs` of being issued. Thread-safe.
class Ticket {
 public:
  static constexpr Millis kLifetimeMs = 60 * kSecond;

  [[nodiscard]] const std::string& get_secret() const { return secret_; }
  void issue(Millis now_ms) { expiry_time_ms_ = now_ms + kLifetimeMs; }
  /// Invalidates the ticket, and returns whether it was valid at `now_ms`.
  bool redeem(Millis now_ms) { return now_ms < expiry_time_ms_.exchange(0); }

 private:
  const std::string secret_ = generate_random_hex(24);
  std::atomic<Millis> expiry_time_ms_ = 0;
};

}  // namespace tl::http
