#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace tl::mcp {

inline constexpr std::size_t kMaxLineBytes = 1 << 20;

/// A queue of the lines of stdin. It reads ahead, so that a cancellation is detected before the response to
/// its request is sent.
class MessageQueue {
 public:
  /// Blocks until a line is available. Returns `nullopt` at EOF. An overlong line is truncated to
  /// `kMaxLineBytes + 1` bytes.
  std::optional<std::string> pop_line();
  /// Whether a cancellation of `request_id` has arrived in the last popped line or after it. Never blocks.
  bool is_cancelled(json::Value request_id);

 private:
  struct Line {
    std::string text;
    std::vector<std::string> cancelled_ids;  ///< Serialized as JSON.
  };

  /// Returns false at EOF, or if no input arrived within `timeout_ms`.
  bool read_input(int timeout_ms);
  void push_partial_line();

  std::deque<Line> lines_;
  std::size_t queued_bytes_ = 0;
  std::string partial_line_;
  std::vector<std::string> current_cancelled_ids_;
  bool is_at_end_ = false;
};

}  // namespace tl::mcp
