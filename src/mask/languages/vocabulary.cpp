#include "mask/languages/vocabulary.hpp"

#include <ranges>
#include <vector>

namespace tl::mask::languages {

const Lexicon& get_name_lexicon() {
  static const Lexicon lexicon(get_secret_name_rows());
  return lexicon;
}

const Lexicon& get_full_lexicon() {
  static const Lexicon lexicon(std::views::concat(get_secret_name_rows(), get_function_word_rows()) |
                               std::ranges::to<std::vector>());
  return lexicon;
}

}  // namespace tl::mask::languages
