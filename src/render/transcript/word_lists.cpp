#include "render/transcript/word_lists.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/resource.hpp"
#include "base/text.hpp"
#include "render/transcript/rule.hpp"

namespace tl::transcript {
namespace {

using WordSet = std::unordered_set<std::string_view>;

constexpr std::size_t kMinStemLength = 4;

WordSet load_word_set(std::string_view resource_name) {
  WordSet words;
  for (std::string_view remaining = find_resource(resource_name).value(); !remaining.empty();) {
    for (const std::string_view word : split(take_line(remaining), ' ')) words.insert(word);
  }
  return words;
}

bool is_inflected_word(std::string_view word, const WordSet& words) {
  constexpr std::pair<std::string_view, std::string_view> kInflections[]{
      {"s", ""}, {"es", ""}, {"ies", "y"}, {"ed", ""}, {"ed", "e"}, {"ing", ""}, {"ing", "e"}, {"ly", ""}};
  return std::ranges::any_of(kInflections, [&](const auto& inflection) {
    const auto& [suffix, stem_ending] = inflection;
    if (!word.ends_with(suffix)) return false;
    const std::string stem = concat({word.substr(0, word.size() - suffix.size()), stem_ending});
    return stem.size() + (suffix == "s" ? 1 : 0) >= kMinStemLength && words.contains(stem);
  });
}

bool has_abstract_suffix(std::string_view word) {
  if (word.ends_with('s') && !word.ends_with("ss")) word.remove_suffix(1);
  constexpr std::string_view kSuffixes[]{"tion", "sion", "ment",  "ness", "ity",
                                         "able", "ware", "board", "ship", "ator"};
  return std::ranges::any_of(kSuffixes, [&](std::string_view suffix) {
    return word.ends_with(suffix) && word.size() >= suffix.size() + kMinStemLength;
  });
}

}  // namespace

bool is_common_word(std::string_view word) {
  static const WordSet words = load_word_set("data/words/common.txt");
  const std::string lowercase_word = to_ascii_lowercase(word);
  if (words.contains(lowercase_word) || is_generic_name(word)) return true;
  return (is_inflected_word(lowercase_word, words) || has_abstract_suffix(lowercase_word)) &&
         !is_listed_name(word);
}

bool is_listed_name(std::string_view word) {
  static const WordSet names = load_word_set("data/words/names.txt");
  return names.contains(to_ascii_lowercase(word));
}

bool is_generic_name(std::string_view word) {
  return contains_word(get_rule().common_names, to_ascii_lowercase(word));
}

}  // namespace tl::transcript
