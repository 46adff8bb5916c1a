#pragma once

#include <string>
#include <string_view>

namespace tl::query {

/// Skips NDJSON lines that cannot contain the required text, several times faster than parsing them.
class LinePrefilter {
 public:
  /// Declares that every matching line contains `text` in a JSON string, ignoring case. `text` must be in
  /// lower case.
  void require_text(std::string_view text);

  /// Advances `lines` to the first line that may match. `lines` must consist of complete lines, followed by
  /// 16 readable bytes of padding.
  void skip_non_matching_lines(std::string_view& lines) const;

 private:
  // The longest substring of the required texts that has a unique JSON encoding, apart from `\u` escapes.
  std::string needle_;
};

}  // namespace tl::query
