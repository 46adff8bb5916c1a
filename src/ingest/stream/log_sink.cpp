#include "ingest/stream/log_sink.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace tl::stream {
namespace {

constexpr std::size_t kMaxQueuedBytes = 256 << 10;
constexpr std::chrono::milliseconds kDrainTimeout{500};

void write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t written_bytes = ::write(fd, bytes.data(), bytes.size()); written_bytes >= 0) {
      bytes.remove_prefix(written_bytes);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace

struct LogSink::Queue {
  std::mutex mutex;  // Guards the members below.
  std::condition_variable condition;
  std::string bytes;
  bool is_closed = false;
  bool is_drained = false;

  void write_until_closed(int fd) {
    std::unique_lock lock(mutex);
    for (;;) {
      condition.wait(lock, [&] { return is_closed || !bytes.empty(); });
      if (bytes.empty()) break;
      const std::string batch = std::exchange(bytes, {});
      lock.unlock();
      write_all(fd, batch);
      lock.lock();
    }
    is_drained = true;
    condition.notify_all();
  }
};

LogSink::LogSink(int fd, DropNoticeFormatter format_drop_notice)
    : fd_(fd), format_drop_notice_(std::move(format_drop_notice)) {
  // A regular file has no reader to wait for, and direct writes keep stdout and stderr in order.
  struct stat status{};
  if (::fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) return;
  queue_ = std::make_shared<Queue>();
  std::thread([queue = queue_, fd] { queue->write_until_closed(fd); }).detach();
}

LogSink::~LogSink() {
  if (!queue_) return;
  std::unique_lock lock(queue_->mutex);
  queue_->is_closed = true;
  queue_->condition.notify_all();
  queue_->condition.wait_for(lock, kDrainTimeout, [&] { return queue_->is_drained; });
}

void LogSink::write_line(std::string_view line) {
  if (!queue_) return write_all(fd_, line);
  const std::scoped_lock lock(queue_->mutex);
  if (queue_->bytes.size() >= kMaxQueuedBytes) {
    ++dropped_count_;
    return;
  }
  if (dropped_count_ > 0) queue_->bytes += format_drop_notice_(std::exchange(dropped_count_, 0));
  queue_->bytes += line;
  queue_->condition.notify_all();
}

}  // namespace tl::stream
