#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tl::transcript {

/// Replaces terms with placeholders in one pass, ignoring case and preferring the longest term. Does not
/// match inside an existing placeholder.
class TermReplacer {
 public:
  enum class Scope {
    anywhere,
    name,              ///< A word, or a part of an identifier, as in `ingrid2` and `ingridLaptop`.
    short_name,        ///< A `name`, unless it is in upper case like an acronym.
    capitalized_word,  ///< A word that has only its first letter in upper case.
    proper_noun,       ///< A `capitalized_word` that does not start a sentence.
  };

  /// `placeholder_name` must outlive this object. Of two equal terms that match, the first added applies.
  void add_term(std::string_view text, std::string_view placeholder_name, Scope scope);
  /// Adds `words` joined by each separator that names have in prose, URLs and identifiers.
  void add_joined_terms(const std::vector<std::string>& words, std::string_view placeholder_name,
                        Scope scope);

  /// Returns the number of replacements in `text`.
  std::size_t replace_terms(std::string& text);

 private:
  struct Term {
    std::string_view placeholder_name;
    Scope scope;

    friend bool operator==(const Term&, const Term&) = default;
  };

  // A node of the trie of case-folded terms. The output of `git log` can name thousands of people.
  struct Node {
    std::string child_bytes;
    std::vector<std::size_t> child_indexes;  ///< Parallel to `child_bytes`.
    std::vector<Term> terms;                 ///< The terms that end at this node.
  };

  struct Match {
    std::size_t size = 0;
    std::string_view placeholder_name;
  };

  [[nodiscard]] Match find_longest_match(std::string_view text, std::string_view folded_text,
                                         std::size_t position) const;

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::string output_buffer_;
};

}  // namespace tl::transcript
