#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

// A signature is a Bloom filter over a block of rows. It contains the 1- to 5-byte n-grams of their
// lowercased text, the eight bytes around each space, and attributes such as the session id. It can produce
// false positives, but no false negatives.
namespace tl::index {

inline constexpr unsigned kSignatureBitsLog2 = 17;
inline constexpr std::size_t kSignatureBits = std::size_t{1} << kSignatureBitsLog2;

/// Selects one bit of a signature: the low `size` bytes of `word`, or all of `word`, such as a hash, if
/// `size` is 0.
struct Feature {
  std::uint64_t word = 0;
  unsigned size = 0;
};

/// A conjunction: a block matches if it has every feature. An empty list matches every block.
using Features = std::vector<Feature>;
/// A disjunction: a block matches if it matches any element.
using Alternatives = std::vector<Features>;
/// A conjunction: a block matches if it matches every element.
using Probe = std::vector<Alternatives>;

enum class IndexedField : std::uint8_t { runtime, session, type, tool, event_id, parent };

Features make_field_features(IndexedField field, std::string_view value);
Features make_session_prefix_features(std::string_view prefix);
/// For these two functions, `substring` must be lowercase.
Features make_text_features(std::string_view substring);
Features make_project_features(std::string_view substring);

/// Maps features to bit indexes. Each segment has its own seed, so that a term's hash collisions differ
/// between segments.
class FeatureHasher {
 public:
  explicit FeatureHasher(std::uint64_t seed);
  /// Ignores the bytes of `feature.word` beyond `feature.size`.
  [[nodiscard]] std::uint32_t get_bit_index(Feature feature) const {
    return (feature.word * factors_[feature.size]) >> (64 - kSignatureBitsLog2);
  }

 private:
  std::array<std::uint64_t, 6> factors_{};
};

class SignatureBuilder {
 public:
  explicit SignatureBuilder(std::uint64_t seed) : hasher_(seed) {}

  void add_row(json::Value row);
  /// Writes the signature to `signature`, folded to its size, which must be a power of two, and resets the
  /// builder.
  void finish(std::span<std::uint64_t> signature);

 private:
  void flush_pending();

  const FeatureHasher hasher_;
  std::vector<std::uint64_t> bits_ = std::vector<std::uint64_t>(kSignatureBits / 64);
  /// Indexed by two-byte value: 1 if that bigram has occurred.
  std::vector<std::uint8_t> bigram_flags_ = std::vector<std::uint8_t>(1 << 16);
  std::string pending_text_;
  Features pending_features_;
  std::string previous_session_;
  std::string previous_project_;
};

}  // namespace tl::index
