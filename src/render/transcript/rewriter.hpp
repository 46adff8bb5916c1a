#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "render/transcript/rule.hpp"
#include "render/transcript/run.hpp"
#include "render/transcript/sorted_json.hpp"

namespace tl::transcript {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
inline bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }
inline bool is_word_byte(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

/// Whether `position` starts a word. A preceding escape sequence, such as `\n` or `%2F`, counts as a
/// separator.
inline bool starts_word(std::string_view text, std::size_t position) {
  return position == 0 || !is_alphanumeric(text[position - 1]) ||
         (position > 1 && text[position - 2] == '\\') || (position > 2 && text[position - 3] == '%');
}

/// Returns `⟨name⟩`, the placeholder for a removed value.
std::string make_placeholder(std::string_view name);

/// Replaces any number of literals and patterns in a single pass. Replacement text is not rescanned.
class Rewriter {
 public:
  /// The boundary that a literal requires. `word` rejects an adjacent letter or digit; `path` also rejects a
  /// continuation of the file name.
  enum class Boundary { none, word, path };

  /// The match is the `size` bytes at `position`.
  using MatchFilter = std::function<bool(std::string_view text, std::size_t position, std::size_t size)>;

  Rewriter(const std::vector<RewritePattern>& patterns, std::string_view runtime);

  /// Does nothing if `literal` is already registered or is shorter than two bytes.
  void add_literal(std::string_view literal, std::string_view replacement, Boundary boundary);
  /// Returns a placeholder such as `⟨agent-2⟩`, numbered within `category` by first occurrence. If
  /// `is_distinctive(id)`, also registers `id` as a literal, so that later occurrences are replaced.
  const std::string& assign_placeholder(std::string_view category, std::string_view id);
  /// Returns null unless `assign_placeholder` has been called for `category` and `id`.
  [[nodiscard]] const std::string* find_placeholder(std::string_view category, std::string_view id) const;
  /// Makes a numbered pattern apply only where `filter` accepts its match.
  void set_id_filter(MatchFilter filter) { id_filter_ = std::move(filter); }

  /// Writes the rewritten `text` to `out` and returns true, or returns false if nothing matches. The event
  /// type and tool of `step` select the applicable patterns.
  bool rewrite(std::string_view text, const Step& step, std::string& out);

 private:
  struct Literal {
    std::string replacement;
    Boundary boundary;
  };

  // The literals and patterns that start with the same two bytes.
  struct Bucket {
    std::vector<std::size_t> literal_sizes;  ///< In descending order.
    std::vector<const RewritePattern*> patterns;
  };

  struct Match {
    std::size_t size = 0;
    std::string replacement;
    bool removes_preceding_path = false;
  };

  Bucket& get_or_create_bucket(std::string_view prefix);
  Match find_match_at(std::string_view text, std::size_t position, const Step& step);

  std::vector<std::uint16_t> bucket_indexes_;  // Indexed by byte pair; 0 means no bucket.
  std::vector<Bucket> buckets_;
  TextMap<Literal> literals_;
  TextMap<TextMap<std::string>> placeholders_by_category_;
  MatchFilter id_filter_;
};

/// Whether `id` is too long or too unlike a word to occur in text by coincidence.
bool is_distinctive(std::string_view id);

/// Applies `edit` to the text of `step`. In JSON tool arguments and in `step.details`, it is applied to each
/// key and scalar separately, and the JSON is reserialized with sorted keys.
void edit_texts(Step& step, const ScalarEdit& edit);

}  // namespace tl::transcript
