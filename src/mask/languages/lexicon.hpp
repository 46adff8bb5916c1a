#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tl::mask::languages {

/// A bit set of the constants in vocabulary.hpp.
using WordRoles = std::uint32_t;

/// `entries` are separated by spaces. In an entry, `_` matches an optional space, hyphen, underscore or
/// apostrophe, `-` matches a required one, a leading `*` allows a compound, and a trailing `*` allows an
/// inflection.
struct LexiconRow {
  WordRoles roles;
  std::string_view entries;
};

/// A trie of words and phrases that ignores case and missing diacritics. Scripts without spaces need no word
/// boundary.
class Lexicon {
 public:
  struct Match {
    WordRoles roles = 0;  ///< 0 if no entry matches.
    std::size_t end = 0;  ///< Includes the inflection.
  };

  explicit Lexicon(std::span<const LexiconRow> rows);

  /// Returns the longest entry that starts at `position`.
  [[nodiscard]] Match match_at(std::string_view text, std::size_t position) const;

  /// Returns the first position in [begin, end) at which an entry of two or more characters can start, or
  /// a position at or after `end`.
  [[nodiscard]] std::size_t find_candidate(std::string_view text, std::size_t begin, std::size_t end) const;

 private:
  /// A slot of the hash table, which is also the trie node that the edge `key` leads to.
  struct Node {
    std::uint32_t key = 0;  ///< The parent's index in the upper half, and the code point in the lower half.
    WordRoles roles = 0;
    WordRoles ascii_roles = 0;  ///< From ASCII entries, which do not match text with diacritics.
    bool allows_compound = false;
    bool allows_inflection = false;
  };

  static constexpr std::size_t kBigramBucketCount = 1 << 16;
  static std::size_t hash_bigram(char32_t first, char32_t second) {
    return (first * 251 + second) % kBigramBucketCount;
  }

  void add_entry(std::string_view entry, WordRoles roles);
  void add_spelling(std::string_view spelling, const Node& attributes);
  [[nodiscard]] std::size_t find_slot(std::uint32_t key) const;

  std::vector<Node> nodes_;
  std::bitset<kBigramBucketCount> initial_bigrams_;
};

}  // namespace tl::mask::languages
