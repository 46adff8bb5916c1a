#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace tl::transcript {

/// What remains in a public view that may identify someone.
struct PublicReview {
  std::set<std::string> urls;
  std::set<std::string> hosts;
  std::set<std::string> names;
  std::vector<std::string> unmatched_redactions;

  [[nodiscard]] std::string to_json() const;
};

/// Finds URLs, hosts and likely names in anonymized text.
class PublicReviewBuilder {
 public:
  /// `ambiguous_names` are lower-case words to report wherever they occur.
  explicit PublicReviewBuilder(std::set<std::string> ambiguous_names)
      : ambiguous_names_(std::move(ambiguous_names)) {}

  void add_text(std::string_view text);
  [[nodiscard]] PublicReview build() &&;

 private:
  const std::set<std::string> ambiguous_names_;
  PublicReview review_;
  std::set<std::string> capitalized_phrases_;
  std::unordered_set<std::string> lowercase_words_;
};

}  // namespace tl::transcript
