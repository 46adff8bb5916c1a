#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/term/terminal.hpp"
#include "base/time.hpp"

namespace tl::term {

/// A progress bar on stderr, drawn only if stderr is a terminal and the work lasts longer than the redraw
/// interval. The destructor erases it.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// Thread-safe. Redraws are rate-limited.
  void update(std::uint64_t done, std::uint64_t total);
  /// Erases the bar so that a message can be printed. The next `update` redraws it.
  void clear();

 private:
  const std::string label_;
  const Terminal terminal_ = Terminal::detect(stderr);
  const Millis start_time_ = monotonic_now();

  std::mutex mutex_;  // Guards the members below.
  Millis last_draw_time_ = start_time_;
  std::size_t drawn_width_ = 0;
};

}  // namespace tl::term
