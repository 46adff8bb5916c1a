#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <set>

#include "base/watch/inotify.hpp"
#include "base/watch/polling.hpp"
#include "support/temp_directory.hpp"

namespace tl::watch {
namespace {

enum class WatcherKind { polling, inotify, inotify_with_watch_limit };

class WatcherTest : public ::testing::TestWithParam<WatcherKind> {
 protected:
  void SetUp() override {
    if (GetParam() != WatcherKind::polling && !make_inotify_watcher({}))
      GTEST_SKIP() << "inotify is unavailable";
  }

  void start_watcher() {
    const std::string root = temp_directory_.get_path("home/agent/sessions");
    const WatchScope scope{{root}, [root](std::string_view directory) {
                             return is_below(directory, root) && !directory.contains("skipped");
                           }};
    watcher_ = GetParam() == WatcherKind::polling
                   ? std::make_unique<PollingWatcher>(scope)
                   : make_inotify_watcher(scope, GetParam() == WatcherKind::inotify ? SIZE_MAX : 5);
  }

  std::string append_line(const std::string& name) {
    return temp_directory_.append_to_file("home/agent/sessions/" + name, "line\n");
  }

  /// Waits until every path in `expected` is reported, and returns all reported paths.
  std::set<std::string> wait_for_paths(const std::set<std::string>& expected) {
    std::set<std::string> reported_paths;
    for (const Millis deadline = monotonic_now() + 20 * kSecond;
         !std::ranges::includes(reported_paths, expected);) {
      if (monotonic_now() > deadline) {
        ADD_FAILURE() << "timed out waiting for changes to " << ::testing::PrintToString(expected);
        break;
      }
      const FileChanges changes = watcher_->wait(100);
      has_overflowed_ = has_overflowed_ || changes.has_overflowed;
      reported_paths.insert(changes.paths.begin(), changes.paths.end());
    }
    return reported_paths;
  }

  test::TempDirectory temp_directory_;
  std::unique_ptr<Watcher> watcher_;
  bool has_overflowed_ = false;
};

TEST_P(WatcherTest, ReportsAppendsToOpenFile) {
  const std::string path = append_line("a/open.jsonl");
  const std::string unmodified_path = append_line("a/untouched.jsonl");
  start_watcher();
  const Fd fd(::open(path.c_str(), O_WRONLY | O_APPEND));
  for (int round = 0; round < 3; ++round) {
    ASSERT_EQ(::write(fd.get(), "x\n", 2), 2);
    EXPECT_FALSE(wait_for_paths({path}).contains(unmodified_path));
  }
}

TEST_P(WatcherTest, DetectsRootAndDirectoriesCreatedLater) {
  start_watcher();
  std::set<std::string> paths;
  for (int day = 0; day < 20; ++day)
    paths.insert(append_line("2026/03/" + std::to_string(day) + "/new.jsonl"));
  const std::string skipped_path = append_line("skipped/file.jsonl");
  EXPECT_FALSE(wait_for_paths(paths).contains(skipped_path));
  wait_for_paths({append_line("2026/03/19/later.jsonl")});
}

TEST_P(WatcherTest, HandlesRenamedDirectoryAndReplacedRoot) {
  append_line("old/s.jsonl");
  start_watcher();
  Disk::get_default().rename(temp_directory_.get_path("home/agent/sessions/old"),
                             temp_directory_.get_path("home/agent/sessions/new"));
  wait_for_paths({temp_directory_.get_path("home/agent/sessions/new/s.jsonl")});
  wait_for_paths({append_line("new/t.jsonl")});
  Disk::get_default().rename(temp_directory_.get_path("home/agent"), temp_directory_.get_path("home/backup"));
  wait_for_paths({append_line("new/after-move.jsonl")});
  Disk::get_default().remove(temp_directory_.get_path("home"));
  wait_for_paths({append_line("new/after-removal.jsonl")});
  wait_for_paths({append_line("new/still-watched.jsonl")});
}

TEST_P(WatcherTest, ReportsQueueOverflowAndContinuesWatching) {
  if (GetParam() != WatcherKind::inotify) GTEST_SKIP() << "only the inotify event queue can overflow";
  const std::array paths{append_line("a.jsonl"), append_line("b.jsonl")};
  start_watcher();
  const File limit_file("/proc/sys/fs/inotify/max_queued_events");
  for (std::int64_t count = *parse_integer(trim(limit_file.read_at(0, 20))) + 10; count > 0; --count) {
    Disk::get_default().append(paths[count % 2], "x");
  }
  append_line("made-during-the-flood/s.jsonl");
  for (int round = 0; round < 100'000 && !has_overflowed_; ++round)
    has_overflowed_ = watcher_->wait(0).has_overflowed;
  EXPECT_TRUE(has_overflowed_);
  wait_for_paths({append_line("made-during-the-flood/s.jsonl")});
}

INSTANTIATE_TEST_SUITE_P(AllBackends, WatcherTest,
                         ::testing::Values(WatcherKind::polling, WatcherKind::inotify,
                                           WatcherKind::inotify_with_watch_limit));

}  // namespace
}  // namespace tl::watch
