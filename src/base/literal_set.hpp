#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

namespace tl {

/// Searches for many strings at once, at a speed that does not depend on their number. Strings can be added
/// between searches. Concurrent searches are safe.
class LiteralSet {
 public:
  /// `literal` must not be empty. The shortest literal determines the speed of the search.
  void add(std::string_view literal);
  [[nodiscard]] bool empty() const { return literals_.empty(); }

  /// Calls `visit(begin, end)` for each occurrence, in approximately ascending order, until it returns false.
  void find_all(std::string_view text, const std::function<bool(std::size_t, std::size_t)>& visit) const;
  [[nodiscard]] bool occurs_in(std::string_view text) const;

 private:
  struct StringHash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };
  /// The `gram_size_` bytes at `offset` of a literal of `literal_size` bytes.
  struct Gram {
    std::uint64_t bytes;
    std::size_t offset;
    std::size_t literal_size;
    friend auto operator<=>(const Gram&, const Gram&) = default;
  };

  [[nodiscard]] std::uint64_t read_gram(std::string_view text, std::size_t position) const;
  void add_grams(std::string_view literal);
  void add_to_filter(std::uint64_t gram_bytes);
  [[nodiscard]] std::size_t find_candidate(std::string_view text, std::size_t position) const;

  // The search samples one gram every `stride_` bytes, so each literal has a gram at `stride_` offsets.
  std::size_t gram_size_ = 0;
  std::size_t stride_ = 0;
  std::size_t min_size_ = SIZE_MAX;
  std::unordered_set<std::string, StringHash, std::equal_to<>> literals_;
  std::set<Gram> grams_;
  std::vector<std::uint64_t> filter_;  // A Bloom filter of the grams, with a power-of-two size.
};

}  // namespace tl
