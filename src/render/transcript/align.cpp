#include "render/transcript/align.hpp"

#include <algorithm>
#include <unordered_set>

namespace tl::transcript {
namespace {

using Keys = std::span<const std::uint64_t>;
using Index = std::ptrdiff_t;

constexpr Index kMaxEdits = 512;

// The elements of `sequence` that also occur in `other_sequence`. Only these can be paired.
struct CommonElements {
  std::vector<std::uint64_t> keys;
  std::vector<std::size_t> original_indexes;

  CommonElements(Keys sequence, Keys other_sequence) {
    const std::unordered_set<std::uint64_t> other_keys(other_sequence.begin(), other_sequence.end());
    for (std::size_t index = 0; index < sequence.size(); ++index) {
      if (!other_keys.contains(sequence[index])) continue;
      keys.push_back(sequence[index]);
      original_indexes.push_back(index);
    }
  }
};

// Runs Myers' greedy search (An O(ND) Difference Algorithm, 1986) from `origin` until the end of both
// sequences or `kMaxEdits` edits. Appends the pairs of the best path to `pairs`, and returns that path's end.
IndexPair advance_alignment(Keys a, Keys b, IndexPair origin, std::vector<IndexPair>& pairs) {
  a = a.subspan(origin.a);
  b = b.subspan(origin.b);
  // For each edit count and each diagonal x - y: the greatest x reached, or -1 if the diagonal is
  // unreachable.
  std::vector<Index> furthest_x;
  const auto get_furthest_x = [&](Index edit_count, Index diagonal) {
    return std::abs(diagonal) > edit_count
               ? -1
               : furthest_x[(edit_count * (edit_count + 1) + diagonal + edit_count) / 2];
  };
  // Returns the x directly after the last edit, and the diagonal before that edit.
  const auto find_snake_start = [&](Index edit_count, Index diagonal) -> std::pair<Index, Index> {
    if (edit_count == 0) return {0, 0};
    Index down_x = get_furthest_x(edit_count - 1, diagonal + 1);
    Index right_x = get_furthest_x(edit_count - 1, diagonal - 1);
    if (down_x - diagonal > std::ssize(b)) down_x = -1;
    right_x = right_x < 0 || right_x == std::ssize(a) ? -1 : right_x + 1;
    return right_x > down_x ? std::pair(right_x, diagonal - 1) : std::pair(down_x, diagonal + 1);
  };

  Index best_edit_count = 0;
  Index best_diagonal = 0;
  Index best_score = PTRDIFF_MIN;
  for (Index edit_count = 0; edit_count <= kMaxEdits && best_score < std::ssize(a) + std::ssize(b);
       ++edit_count) {
    for (Index diagonal = -edit_count; diagonal <= edit_count; diagonal += 2) {
      Index x = find_snake_start(edit_count, diagonal).first;
      while (x >= 0 && x < std::ssize(a) && x - diagonal < std::ssize(b) && a[x] == b[x - diagonal]) ++x;
      furthest_x.push_back(x);
      // The number of elements consumed, minus the edits still required by the difference in length.
      const Index score = 2 * x - diagonal - std::abs(std::ssize(a) - std::ssize(b) - diagonal);
      if (x < 0 || score <= best_score) continue;
      best_score = score;
      best_edit_count = edit_count;
      best_diagonal = diagonal;
    }
  }

  const Index end = get_furthest_x(best_edit_count, best_diagonal);
  const Index first_new_index = std::ssize(pairs);
  for (Index edit_count = best_edit_count, diagonal = best_diagonal; edit_count >= 0; --edit_count) {
    const auto [start, previous_diagonal] = find_snake_start(edit_count, diagonal);
    for (Index x = get_furthest_x(edit_count, diagonal) - 1; x >= start; --x)
      pairs.push_back({origin.a + x, origin.b + x - diagonal});
    diagonal = previous_diagonal;
  }
  std::reverse(pairs.begin() + first_new_index, pairs.end());
  return {origin.a + end, origin.b + end - best_diagonal};
}

}  // namespace

std::vector<IndexPair> align_sequences(Keys a, Keys b) {
  const CommonElements common_a(a, b);
  const CommonElements common_b(b, a);
  std::vector<IndexPair> pairs;
  for (IndexPair position{0, 0}; position.a < common_a.keys.size() && position.b < common_b.keys.size();)
    position = advance_alignment(common_a.keys, common_b.keys, position, pairs);

  std::vector<IndexPair> alignment;
  IndexPair next{0, 0};
  const auto add_unpaired = [&](std::size_t end_a, std::size_t end_b) {
    while (next.a < end_a) alignment.push_back({.a = next.a++});
    while (next.b < end_b) alignment.push_back({.b = next.b++});
  };
  for (const IndexPair& pair : pairs) {
    add_unpaired(common_a.original_indexes[pair.a], common_b.original_indexes[pair.b]);
    alignment.push_back({next.a++, next.b++});
  }
  add_unpaired(a.size(), b.size());
  return alignment;
}

}  // namespace tl::transcript
