#include "frontends/http/change_feed.hpp"

#include <poll.h>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/stop_signal.hpp"
#include "base/term/text.hpp"
#include "query/partition_tailer.hpp"

namespace tl::http {
namespace {

constexpr std::size_t kMaxRetainedRows = 2000;
constexpr std::size_t kMaxRetainedTextBytes = 8 << 20;
constexpr int kRetryDelayMs = 5 * kSecond;

}  // namespace

void ChangeFeed::tail_lake(const storage::Layout& layout, const std::function<void()>& on_started) {
  const StopSignal& stop = StopSignal::get_instance();
  std::optional<query::PartitionTailer> tailer;
  const auto start_tailer = [&] {
    tailer.emplace(query::IndexSnapshot(layout), query::EventQuery{.filter = {.limit = 1}});
  };
  start_tailer();
  detect_rewrite(layout);
  on_started();
  while (!stop.get_flag()) {
    try {
      if (!tailer) {
        start_tailer();
        set_warning(std::nullopt);
        invalidate_all();
      }
      add_rows(tailer->wait_for_rows(std::nullopt, stop.get_fd()));
      if (tailer->consume_replacement()) invalidate_all();
    } catch (const std::exception& error) {
      tl::eprintln("warning: {}", term::to_single_line(error.what()));
      set_warning(tl::format("this page may be stale: {}", error.what()));
      tailer.reset();
      pollfd stop_descriptor{.fd = stop.get_fd(), .events = POLLIN};
      ::poll(&stop_descriptor, 1, kRetryDelayMs);
    }
  }
}

void ChangeFeed::add_rows(std::vector<model::EventRow> rows) {
  const std::scoped_lock lock(mutex_);
  for (model::EventRow& row : rows) {
    ++version_;
    text_bytes_ += row.text.size();
    rows_.push_back(std::move(row));
  }
  for (; rows_.size() > kMaxRetainedRows || text_bytes_ > kMaxRetainedTextBytes; rows_.pop_front()) {
    text_bytes_ -= rows_.front().text.size();
  }
  change_condition_.notify_all();
}

void ChangeFeed::detect_rewrite(const storage::Layout& layout) {
  const std::uint64_t size = get_file_status(layout.get_ledger_path()).value_or(FileStatus{}).size;
  if (ledger_size_.exchange(size) != size) invalidate_all();
}

void ChangeFeed::invalidate_all() {
  const std::scoped_lock lock(mutex_);
  ++version_;
  rows_.clear();
  text_bytes_ = 0;
  change_condition_.notify_all();
}

bool ChangeFeed::has_rows_since(Version known_version) const {
  return known_version <= version_ && known_version >= version_ - std::ssize(rows_);
}

void ChangeFeed::set_warning(std::optional<std::string> warning) {
  const std::scoped_lock lock(mutex_);
  warning_ = std::move(warning);
}

std::optional<std::string> ChangeFeed::get_warning() const {
  const std::scoped_lock lock(mutex_);
  return warning_;
}

ChangeFeed::Version ChangeFeed::get_version() const {
  const std::scoped_lock lock(mutex_);
  return version_;
}

ChangeFeed::Summary ChangeFeed::wait_for_change(Version known_version, Millis timeout_ms) {
  std::unique_lock lock(mutex_);
  change_condition_.wait_for(lock, std::chrono::milliseconds(timeout_ms),
                             [&] { return version_ != known_version; });
  if (!has_rows_since(known_version)) return {version_};
  std::set<std::string> sessions;
  for (auto row = rows_.end() - (version_ - known_version); row != rows_.end(); ++row)
    sessions.insert(row->session_id);
  return {version_, std::move(sessions)};
}

std::optional<std::vector<model::EventRow>> ChangeFeed::get_rows_since(Version& known_version,
                                                                       const std::string& session) const {
  const std::scoped_lock lock(mutex_);
  if (!has_rows_since(known_version)) return std::nullopt;
  std::vector<model::EventRow> rows;
  std::copy_if(rows_.end() - (version_ - known_version), rows_.end(), std::back_inserter(rows),
               [&](const model::EventRow& row) { return row.session_id == session; });
  known_version = version_;
  return rows;
}

}  // namespace tl::http
