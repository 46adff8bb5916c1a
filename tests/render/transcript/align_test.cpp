#include "render/transcript/align.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tl::transcript {
namespace {

using Keys = std::vector<std::uint64_t>;

Keys make_random_keys(std::mt19937& rng, std::size_t size, std::uint64_t distinct_key_count) {
  Keys keys(size);
  for (std::uint64_t& key : keys) key = rng() % distinct_key_count;
  return keys;
}

std::size_t compute_lcs_length(const Keys& a, const Keys& b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (const std::uint64_t key : a) {
    const std::vector<std::size_t> previous_row = row;
    for (std::size_t index = 0; index < b.size(); ++index)
      row[index + 1] =
          key == b[index] ? previous_row[index] + 1 : std::max(row[index], previous_row[index + 1]);
  }
  return row.back();
}

// Checks that the alignment has every element once and in order, and that paired elements are equal. Returns
// the pair count.
std::size_t verify_and_count_pairs(const Keys& a, const Keys& b) {
  IndexPair next{0, 0};
  std::size_t pair_count = 0;
  for (const IndexPair& indexes : align_sequences(a, b)) {
    EXPECT_TRUE(indexes.a == IndexPair::kNone || indexes.a == next.a++);
    EXPECT_TRUE(indexes.b == IndexPair::kNone || indexes.b == next.b++);
    EXPECT_TRUE(!indexes.is_pair() || a[indexes.a] == b[indexes.b]);
    pair_count += indexes.is_pair();
  }
  EXPECT_EQ(next.a, a.size());
  EXPECT_EQ(next.b, b.size());
  return pair_count;
}

TEST(Align, PairCountEqualsLcsLength) {
  std::mt19937 rng(1);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const std::uint64_t distinct_key_count = 1 + rng() % 8;
    const Keys a = make_random_keys(rng, rng() % 30, distinct_key_count);
    const Keys b = make_random_keys(rng, rng() % 30, distinct_key_count);
    ASSERT_EQ(verify_and_count_pairs(a, b), compute_lcs_length(a, b));
  }
}

TEST(Align, PairCountIsNearLcsLengthBeyondEditLimit) {
  std::mt19937 rng(2);
  for (const std::size_t size : {5, 700, 2000}) {
    const Keys a = make_random_keys(rng, 2000, 4);
    const Keys b = make_random_keys(rng, size, 4);
    EXPECT_GE(verify_and_count_pairs(a, b), compute_lcs_length(a, b) * 9 / 10);
  }
}

}  // namespace
}  // namespace tl::transcript
