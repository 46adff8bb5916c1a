#pragma once

#include <cstddef>
#include <string_view>

#include "mask/chars.hpp"
#include "mask/findings.hpp"
#include "mask/keywords.hpp"

namespace tl::mask {

/// Finds the secrets that sentences in any language name or imply. Each method takes ascending positions.
class LanguageRules {
 public:
  LanguageRules(std::string_view text, SecretFindings& findings) : text_(text), findings_(findings) {}

  /// Applies the rules to the English `keyword` that ends at `end`.
  void match_keyword(std::size_t end, const Keyword& keyword) {
    // Most keywords are in source code, so one inlined branch rejects them.
    constexpr static CharSet kCodeChars = kAlnum + kDoubleQuote + "_-/\\()[]{}<>=;|&";
    const bool is_name = keyword.category <= KeywordCategory::key_or_token ||
                         keyword.category == KeywordCategory::auth ||
                         keyword.category == KeywordCategory::login;
    if (is_name && !kCodeChars(get_char(text_, end))) match_english_name(end, keyword);
  }
  /// Applies the rules to a range from `CandidateVisitor::visit_name_range`.
  void match_name_range(std::size_t begin, std::size_t end);
  /// Applies the rules to the slash of ` / ` at `position`.
  void match_spaced_slash(std::size_t position);

 private:
  void match_english_name(std::size_t end, const Keyword& keyword);

  std::string_view text_;
  SecretFindings& findings_;
  std::size_t name_scan_end_ = 0;
};

}  // namespace tl::mask
