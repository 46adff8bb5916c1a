#pragma once

#include <cstddef>
#include <string_view>

#include "mask/languages/vocabulary.hpp"

namespace tl::mask::languages {

/// A word, or punctuation that has a role. An unknown letter of a script without spaces is one token.
struct PhraseToken {
  std::size_t begin = 0;
  std::size_t end = 0;
  WordRoles roles = 0;
  /// An estimate of the size in thirds of a word: 0 for punctuation, 1 for a letter, 3 for a word.
  int weight = 0;

  [[nodiscard]] bool is_empty() const { return begin == end; }
};

inline constexpr int kWordWeight = 3;

/// Returns the first token that starts in [position, end), or an empty token.
PhraseToken read_token(std::string_view text, std::size_t position, std::size_t end);

/// The roles of the tokens in a range, without `kFiller` words.
struct PhraseSummary {
  WordRoles all_roles = 0;
  WordRoles first_roles = 0;
  WordRoles last_roles = 0;
  WordRoles previous_roles = 0;  ///< Those of the token before the last.
  WordRoles head_roles = 0;      ///< Those before the first preposition, conjunction or sentence end.
  WordRoles clause_roles = 0;    ///< Those of the last clause, with the conjunction that starts it.
  int weight = 0;
  int clause_weight = 0;
};

PhraseSummary summarize_phrase(std::string_view text, std::size_t begin, std::size_t end);

/// Returns the start of the line that contains `position`, or of a word at most `limit` bytes before it.
std::size_t find_window_begin(std::string_view text, std::size_t position, std::size_t limit);

}  // namespace tl::mask::languages
