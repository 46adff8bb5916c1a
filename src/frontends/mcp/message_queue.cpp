#include "frontends/mcp/message_queue.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tl::mcp {
namespace {

constexpr std::size_t kMaxReadAheadBytes = 4 * kMaxLineBytes;

std::vector<std::string> parse_cancelled_ids(std::string_view line) {
  std::vector<std::string> ids;
  if (!line.contains("cancelled")) return ids;
  const auto add_id = [&](json::Value message) {
    if (message["method"].get_text() == "notifications/cancelled" && message["params"]["requestId"])
      ids.push_back(message["params"]["requestId"].serialize());
  };
  json::Parser parser;
  const json::Value message = parser.parse(line);
  add_id(message);
  for (const json::Value batch_item : message.get_items()) add_id(batch_item);
  return ids;
}

}  // namespace

std::optional<std::string> MessageQueue::pop_line() {
  while (lines_.empty() && !is_at_end_) read_input(-1);
  if (lines_.empty()) return std::nullopt;
  Line line = std::move(lines_.front());
  lines_.pop_front();
  queued_bytes_ -= line.text.size();
  current_cancelled_ids_ = std::move(line.cancelled_ids);
  return std::move(line.text);
}

bool MessageQueue::is_cancelled(json::Value request_id) {
  while (!is_at_end_ && queued_bytes_ < kMaxReadAheadBytes && read_input(0)) {
  }
  const std::string id = request_id.serialize();
  return std::ranges::contains(current_cancelled_ids_, id) ||
         std::ranges::any_of(lines_,
                             [&](const Line& line) { return std::ranges::contains(line.cancelled_ids, id); });
}

bool MessageQueue::read_input(int timeout_ms) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (::poll(&input, 1, timeout_ms) <= 0) return false;
  std::array<char, 16 << 10> buffer;
  const ssize_t byte_count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
  if (byte_count < 0 && errno != EINTR && errno != EAGAIN) throw IoError("read", "stdin", errno);
  is_at_end_ = byte_count == 0;
  if (is_at_end_) push_partial_line();
  if (byte_count <= 0) return false;
  for (std::string_view bytes(buffer.data(), byte_count); !bytes.empty();) {
    const bool ends_line = bytes.contains('\n');
    partial_line_ += take_line(bytes).substr(0, kMaxLineBytes + 1 - partial_line_.size());
    if (ends_line) push_partial_line();
  }
  return true;
}

void MessageQueue::push_partial_line() {
  if (partial_line_.empty()) return;
  queued_bytes_ += partial_line_.size();
  std::vector<std::string> cancelled_ids = parse_cancelled_ids(partial_line_);
  lines_.push_back({std::exchange(partial_line_, {}), std::move(cancelled_ids)});
}

}  // namespace tl::mcp
