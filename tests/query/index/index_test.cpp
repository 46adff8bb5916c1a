#include "query/index/index.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <ranges>

#include "base/format.hpp"
#include "query/events.hpp"
#include "query/index/line_reader.hpp"
#include "query/index/segment.hpp"
#include "support/temp_directory.hpp"

namespace tl::index {
namespace {

// Fails every operation after the first `successful_step_count`. A first failing append writes half of its
// bytes.
class FailingDisk : public Disk {
 public:
  explicit FailingDisk(int successful_step_count) : remaining_step_count_(successful_step_count) {}

  std::uint64_t append(const std::string& path, std::string_view bytes) override {
    if (remaining_step_count_ == 0) Disk::append(path, bytes.substr(0, bytes.size() / 2));
    count_step_or_throw();
    return Disk::append(path, bytes);
  }
  void rename(const std::string& from, const std::string& to) override {
    count_step_or_throw();
    Disk::rename(from, to);
  }
  void remove(const std::string& path) override {
    count_step_or_throw();
    Disk::remove(path);
  }
  void sync(std::span<const std::string>) override { count_step_or_throw(); }

 private:
  void count_step_or_throw() {
    if (remaining_step_count_-- <= 0) throw Error("injected disk failure");
  }

  std::atomic<int> remaining_step_count_;
};

class IndexTest : public testing::Test {
 protected:
  static std::string get_partition_path(std::string_view name) {
    return concat({"events/runtime=claude/date=2026-03-01/", name, ".ndjson"});
  }

  // Returns about `kilobytes` kB of rows, each with "TAG-N." in its text.
  std::string make_rows(std::string_view tag, int kilobytes) {
    std::string lines;
    for (int i = 0; i < kilobytes; ++i) {
      lines +=
          tl::format(
              R"({{"ts":"{}","runtime":"claude","session_id":"s-{}","event_type":"user","text":"{}-{}. {}","extra":{{"event_id":"{}{}"}}}})",
              format_iso_time(last_timestamp_ += kSecond), tag, tag, i, std::string(870, 'x'), tag, i) +
          '\n';
    }
    return lines;
  }
  void append_test_rows(std::string_view name, std::string_view tag, int kilobytes) {
    temp_directory_.append_to_file(get_partition_path(name), make_rows(tag, kilobytes));
  }

  [[nodiscard]] std::size_t count_matches(std::string_view text) const {
    return query::find_all_events(IndexSnapshot(layout_),
                                  {.text_pattern = query::SearchPattern::from_literal(text)})
        .size();
  }

  // Returns the number of partition bytes that `query` must scan.
  [[nodiscard]] std::uint64_t sum_candidate_bytes(const query::EventQuery& query) const {
    const IndexSnapshot snapshot(layout_);
    CandidateSpanQueue candidates(snapshot, query::QueryMatcher(query).make_probe(), kMaxTime);
    std::uint64_t bytes = 0;
    while (const auto span = candidates.pop_next(model::kNoTime)) bytes += span->end - span->begin;
    return bytes;
  }

  test::TempDirectory temp_directory_;
  storage::Layout layout_{temp_directory_.get_root()};
  Millis last_timestamp_ = 0;
};

TEST_F(IndexTest, ArbitraryRangesReturnEachCompleteLineOnce) {
  std::mt19937 rng(1);
  std::string complete_lines;
  for (int i = 0; i < 60; ++i)
    complete_lines += std::string(rng() % 4 == 0 ? rng() % 50'000 : rng() % 3, 'a') + '\n';
  const std::string partial_line(20'000, 'b');
  const storage::PartitionFile file(temp_directory_.write_file("lines", complete_lines + partial_line));
  const std::uint64_t size = complete_lines.size() + partial_line.size();
  EXPECT_EQ(file.find_last_line_end(size), complete_lines.size());
  LineReader reader;
  for (int round = 0; round < 50; ++round) {
    std::string actual_lines;
    for (std::uint64_t begin = 0, end = 0; begin < size; begin = end) {
      const bool is_near_newline = rng() % 2 == 0 && begin < complete_lines.size();
      end = is_near_newline ? complete_lines.find('\n', begin) + 1 + rng() % 2 : begin + 1 + rng() % 30'000;
      const auto [text, offset] = reader.read(file, begin, end, size);
      ASSERT_TRUE(text.empty() || offset == actual_lines.size());
      actual_lines += text;
    }
    ASSERT_TRUE(actual_lines == complete_lines);
  }
}

TEST_F(IndexTest, SelectiveQueriesScanSmallFractionOfLargeLake) {
  append_test_rows("a", "first", 40'000);
  append_test_rows("b", "second", 2'000);
  const IndexUpdateSummary summary = update_index(layout_);
  ASSERT_GT(summary.covered_bytes, kMaxSegmentBytes);
  EXPECT_LT(summary.index_bytes, summary.covered_bytes * 15 / 100);
  EXPECT_EQ(count_matches("first-"), 40'000);
  EXPECT_EQ(count_matches("FIRST-39123."), 1);
  EXPECT_EQ(query::find_event(IndexSnapshot(layout_), "first777")->text.substr(0, 10), "first-777.");
  EXPECT_EQ(sum_candidate_bytes({.text_pattern = query::SearchPattern::from_literal("nowhere")}), 0);
  EXPECT_LT(
      sum_candidate_bytes({.text_pattern = query::SearchPattern::from_regex("first-39123\\.x?|absent")}),
      summary.covered_bytes / 20);
  EXPECT_LT(sum_candidate_bytes({.session_ids = {"s-second"}}), summary.covered_bytes / 10);
  EXPECT_LT(sum_candidate_bytes({.event_id = "first777"}), summary.covered_bytes / 50);
}

TEST_F(IndexTest, ManyTinyPartitionsStayWithinTheSizeLimit) {
  for (int i = 0; i < 500; ++i) append_test_rows(std::to_string(i), tl::format("tag{}", i), 2);
  const IndexUpdateSummary summary = update_index(layout_);
  EXPECT_LT(summary.index_bytes, summary.covered_bytes * 15 / 100);
  EXPECT_EQ(count_matches("tag321-"), 2);
}

TEST_F(IndexTest, SmallAppendsReindexFewBytesAndLeaveFewSegments) {
  append_test_rows("a", "old", 4000);
  update_index(layout_);
  EXPECT_EQ(update_index(layout_).read_bytes, 0);
  for (int i = 0; i < 40; ++i) {
    append_test_rows("a", "new", 20);
    EXPECT_EQ(count_matches("new-0."), i + 1);
    EXPECT_LT(update_index(layout_).read_bytes, 1'000'000);
  }
  EXPECT_LE(list_files(layout_.get_index_directory(), ".segment").size(), 4);
  EXPECT_EQ(count_matches("new-"), 800);
}

TEST_F(IndexTest, DetectsTruncatedAndRewrittenPartition) {
  append_test_rows("a", "kept", 600);
  const std::string path = temp_directory_.get_path(get_partition_path("a"));
  const std::uint64_t synced_size = get_file_status(path)->size;
  append_test_rows("a", "lost", 10);
  update_index(layout_);
  Disk::get_default().truncate(path, synced_size);
  append_test_rows("a", "anew", 11);
  for (int pass = 0; pass < 2; ++pass, update_index(layout_)) {
    EXPECT_EQ(count_matches("anew-"), 11);
    EXPECT_EQ(count_matches("lost-"), 0);
  }
}

TEST_F(IndexTest, UpdateRemovesSegmentsOfReplacedOrRemovedPartitions) {
  const std::string remaining_rows = make_rows("rest", 600);
  temp_directory_.write_file(get_partition_path("a"), make_rows("secret", 1) + remaining_rows);
  append_test_rows("b", "gone", 5);
  update_index(layout_);
  const std::vector<std::string> old_segment_paths = list_files(layout_.get_index_directory(), ".segment");
  // Replace the file twice, so that the original inode number can be reused.
  for (int i = 0; i < 2; ++i)
    temp_directory_.write_file(get_partition_path("a"),
                               make_rows("masked", 1) + remaining_rows + make_rows("more", 1));
  Disk::get_default().remove(temp_directory_.get_path(get_partition_path("b")));
  EXPECT_EQ(count_matches("masked-"), 1);
  EXPECT_EQ(count_matches("gone-"), 0);
  update_index(layout_);
  for (const std::string& segment : old_segment_paths) EXPECT_FALSE(exists(segment));
  EXPECT_EQ(sum_candidate_bytes({.text_pattern = query::SearchPattern::from_literal("secret-0")}), 0);
}

TEST_F(IndexTest, CorruptIndexDoesNotChangeResultsAndIsRebuilt) {
  append_test_rows("a", "word", 20);
  update_index(layout_);
  for (const std::string& path : list_files(layout_.get_index_directory())) {
    const std::string original_content = read_file(path);
    for (std::size_t offset = 0; offset < original_content.size(); offset += 16) {
      std::string zeroed = original_content;
      std::fill(zeroed.begin() + static_cast<long>(offset),
                zeroed.begin() + static_cast<long>(std::min(offset + 16, original_content.size())), 0);
      for (const std::string& corrupt_content : {zeroed, original_content.substr(0, offset)}) {
        write_atomically(Disk::get_default(), path, corrupt_content, Durability::lazy);
        ASSERT_EQ(count_matches("word-1"), 11) << path << " at " << offset;
      }
    }
    write_atomically(Disk::get_default(), path, original_content, Durability::lazy);
  }
  write_atomically(Disk::get_default(), list_files(layout_.get_index_directory(), ".segment").front(),
                   "damage");
  EXPECT_GT(update_index(layout_).read_bytes, 0);
  // A segment this small has false positives for some absent terms, whereas a corrupt one matches every term.
  EXPECT_TRUE(std::ranges::any_of(std::views::iota(0, 20), [&](int number) {
    return sum_candidate_bytes({.text_pattern = query::SearchPattern::from_literal(
                                    tl::format("{0} is nowhere, {0} times", number * 7919))}) == 0;
  }));
}

TEST_F(IndexTest, RecoversFromUpdateFailureAtAnyStep) {
  append_test_rows("a", "old", 30);
  update_index(layout_);
  int failure_count = 0;
  for (int successful_step_count = 0; successful_step_count < 8; ++successful_step_count) {
    append_test_rows("a", "new", 1);
    FailingDisk disk(successful_step_count);
    try {
      update_index(layout_, {}, disk);
    } catch (const Error&) {
      ++failure_count;
    }
    EXPECT_EQ(count_matches("new-"), successful_step_count + 1);
    update_index(layout_);
    EXPECT_EQ(list_files(layout_.get_index_directory()).size(), 2);
  }
  EXPECT_GE(failure_count, 5);
}

TEST_F(IndexTest, SnapshotRemainsUsableAfterIndexIsDropped) {
  append_test_rows("a", "old", 30);
  update_index(layout_);
  const IndexSnapshot snapshot(layout_);
  append_test_rows("a", "old", 30);
  update_index(layout_);
  drop_index(layout_);
  EXPECT_FALSE(exists(layout_.get_index_directory()));
  EXPECT_EQ(
      query::find_all_events(snapshot, {.text_pattern = query::SearchPattern::from_literal("old-")}).size(),
      30);
}

}  // namespace
}  // namespace tl::index
