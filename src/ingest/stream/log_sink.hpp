#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tl::stream {

/// Writes lines to a file descriptor without ever blocking on its reader. Lines are queued up to a limit, and
/// dropped beyond it. Write errors are ignored: a failing log must not stop ingestion.
class LogSink {
 public:
  /// Returns the line that is written in place of `line_count` dropped ones.
  using DropNoticeFormatter = std::function<std::string(std::size_t line_count)>;

  LogSink(int fd, DropNoticeFormatter format_drop_notice);
  LogSink(const LogSink&) = delete;
  LogSink& operator=(const LogSink&) = delete;
  /// Waits briefly for the queue to drain.
  ~LogSink();

  /// `line` ends with a newline.
  void write_line(std::string_view line);

 private:
  struct Queue;

  const int fd_;
  const DropNoticeFormatter format_drop_notice_;
  std::size_t dropped_count_ = 0;
  // Shared with the writer thread, which is detached because it can block forever. Null for a regular file.
  std::shared_ptr<Queue> queue_;
};

}  // namespace tl::stream
