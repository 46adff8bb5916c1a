#include "base/literal_set.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

namespace tl {
namespace {

constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
constexpr std::size_t kMaxSampledBytes = 40;
constexpr std::size_t kMinFilterWords = 256;

// Each gram sets up to three bits of one word. A table of such patterns is faster than three shifts.
constexpr auto kBitPatterns = [] {
  std::array<std::uint64_t, 1024> patterns{};
  for (std::uint64_t state = 1; std::uint64_t& pattern : patterns) {
    for (int count = 0; count < 3; ++count) pattern |= 1ULL << ((state *= kMultiplier) >> 58);
  }
  return patterns;
}();

struct FilterPosition {
  FilterPosition(std::uint64_t gram_bytes, std::size_t word_count) {
    const std::uint64_t hash = gram_bytes * kMultiplier;
    word_index = (hash >> 32) & (word_count - 1);
    bits = kBitPatterns[hash >> 54];
  }
  std::size_t word_index;
  std::uint64_t bits;
};

}  // namespace

std::uint64_t LiteralSet::read_gram(std::string_view text, std::size_t position) const {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text.data() + position, gram_size_);
  return bytes;
}

void LiteralSet::add_to_filter(std::uint64_t gram_bytes) {
  const FilterPosition position(gram_bytes, filter_.size());
  filter_[position.word_index] |= position.bits;
}

void LiteralSet::add(std::string_view literal) {
  if (!literals_.emplace(literal).second) return;
  if (literal.size() >= min_size_) return add_grams(literal);
  min_size_ = std::min(literal.size(), kMaxSampledBytes);
  gram_size_ = std::min<std::size_t>(min_size_, std::clamp<std::size_t>(min_size_ / 3, 4, 6));
  stride_ = min_size_ - gram_size_ + 1;
  grams_.clear();
  filter_.assign(kMinFilterWords, 0);
  for (const std::string& stored_literal : literals_) add_grams(stored_literal);
}

void LiteralSet::add_grams(std::string_view literal) {
  for (std::size_t offset = 0; offset < stride_; ++offset) {
    grams_.insert({read_gram(literal, offset), offset, literal.size()});
    add_to_filter(read_gram(literal, offset));
  }
  if (grams_.size() <= 2 * filter_.size()) return;
  filter_.assign(4 * filter_.size(), 0);
  for (const Gram& gram : grams_) add_to_filter(gram.bytes);
}

// Returns the first sampled position, from `position` on, that passes the filter, or npos.
std::size_t LiteralSet::find_candidate(std::string_view text, std::size_t position) const {
  const auto passes_filter = [filter = std::span(filter_)](std::uint64_t gram_bytes) {
    const FilterPosition filter_position(gram_bytes, filter.size());
    return (filter[filter_position.word_index] & filter_position.bits) == filter_position.bits;
  };
  const std::size_t stride = stride_;
  const std::uint64_t gram_mask = UINT64_MAX >> (64 - 8 * gram_size_);
  const std::size_t word_end = text.size() - std::min(text.size(), sizeof(std::uint64_t));
  for (std::uint64_t word = 0; position < word_end; position += stride) {
    std::memcpy(&word, text.data() + position, sizeof word);
    if (passes_filter(word & gram_mask)) return position;
  }
  for (; position + gram_size_ <= text.size(); position += stride) {
    if (passes_filter(read_gram(text, position))) return position;
  }
  return std::string_view::npos;
}

void LiteralSet::find_all(std::string_view text,
                          const std::function<bool(std::size_t, std::size_t)>& visit) const {
  if (empty()) return;
  for (std::size_t position = find_candidate(text, 0); position != std::string_view::npos;
       position = find_candidate(text, position + stride_)) {
    const std::uint64_t bytes = read_gram(text, position);
    for (auto gram = grams_.lower_bound({bytes, 0, 0}); gram != grams_.end() && gram->bytes == bytes;
         ++gram) {
      if (gram->offset > position) continue;
      const std::size_t begin = position - gram->offset;
      const std::string_view candidate = text.substr(begin, gram->literal_size);
      if (candidate.size() == gram->literal_size && literals_.contains(candidate) &&
          !visit(begin, begin + candidate.size()))
        return;
    }
  }
}

bool LiteralSet::occurs_in(std::string_view text) const {
  bool is_found = false;
  find_all(text, [&](std::size_t, std::size_t) { return !(is_found = true); });
  return is_found;
}

}  // namespace tl
