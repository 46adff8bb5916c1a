#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tl::transcript {

/// An index into each of two sequences. One index is `kNone` if only the other sequence has the element.
struct IndexPair {
  static constexpr std::size_t kNone = SIZE_MAX;

  std::size_t a = kNone;
  std::size_t b = kNone;

  [[nodiscard]] bool is_pair() const { return a != kNone && b != kNone; }
};

/// Returns every element of `a` and `b` in order, with equal elements paired. The number of pairs is maximal
/// unless the sequences differ by hundreds of moved or repeated elements. Runs in linear time.
std::vector<IndexPair> align_sequences(std::span<const std::uint64_t> a, std::span<const std::uint64_t> b);

}  // namespace tl::transcript
