#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "mask/chars.hpp"

namespace tl::mask {

/// A hash set of words, built at compile time from a space-separated list. Lookups ignore case.
class WordSet {
 public:
  consteval explicit WordSet(std::string_view list) : list_(list) {
    for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
      end = std::min(list.find(' ', begin), list.size());
      if (end == begin) continue;
      std::size_t slot = hash_word(slice(list, begin, end));
      while (slots_.at(slot).size != 0) ++slot;
      slots_.at(slot) = {static_cast<std::uint16_t>(begin), static_cast<std::uint16_t>(end - begin)};
    }
  }

  constexpr bool operator()(std::string_view word) const {
    if (word.empty()) return false;
    for (std::size_t slot = hash_word(word); slot < slots_.size() && slots_[slot].size != 0; ++slot) {
      if (equals_ignore_case(list_.substr(slots_[slot].begin, slots_[slot].size), word)) return true;
    }
    return false;
  }

 private:
  struct Slot {
    std::uint16_t begin = 0;
    std::uint16_t size = 0;
  };
  static constexpr std::size_t kBucketCount = 509;

  static constexpr std::size_t hash_word(std::string_view word) {
    const auto get_letter_index = [&](std::size_t i) { return static_cast<std::size_t>(word[i] & 31); };
    return (get_letter_index(0) * 961 + get_letter_index(word.size() / 2) * 97 +
            get_letter_index(word.size() - 1) * 31 + word.size()) %
           kBucketCount;
  }

  std::string_view list_;
  std::array<Slot, kBucketCount + 32> slots_{};
};

/// Returns the start of the identifier word that ends at `end`: `Key` in `apiKey`, `KEY` in `API_KEY`.
constexpr std::size_t find_word_begin(std::string_view text, std::size_t end) {
  constexpr std::size_t kMaxWordBytes = 32;
  if (!kLower(get_char(text, end - 1))) return kUpper.skip_back(text, end, kMaxWordBytes);
  return kUpper.skip_back(text, kLower.skip_back(text, end, kMaxWordBytes), 1);
}

/// Returns the last word of `name`, without trailing digits.
constexpr std::string_view get_last_word(std::string_view name) {
  const std::size_t end = kDigit.skip_back(name, name.size());
  return slice(name, find_word_begin(name, end), end);
}

/// Returns whether `predicate` is true for any word of `text`. Words are split at case changes and
/// non-letters.
template <class Predicate>
constexpr bool has_matching_word(std::string_view text, const Predicate& predicate) {
  constexpr static CharSet kNotLetter = ~kLetter;
  for (std::size_t end = text.size(); (end = kNotLetter.skip_back(text, end)) > 0;) {
    const std::size_t begin = find_word_begin(text, end);
    if (predicate(slice(text, begin, end))) return true;
    end = begin;
  }
  return false;
}

constexpr std::size_t count_words(std::string_view text) {
  std::size_t count = 0;
  has_matching_word(text, [&](std::string_view) { return ++count == 0; });
  return count;
}

/// Returns the letters at `position`, at most 16.
inline std::string_view read_word(std::string_view text, std::size_t position) {
  return slice(text, position, kLetter.skip(text, position, 16));
}

}  // namespace tl::mask
