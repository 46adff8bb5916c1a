#pragma once

#include <string_view>

// Classifies words for the public view, ignoring case. A word can be in several lists, as `mark` is.
namespace tl::transcript {

/// Whether `word` is frequent in prose or code: it is in data/words/common.txt, is an inflection of a word
/// there, has a suffix that names lack, or is a generic name.
bool is_common_word(std::string_view word);
/// Whether `word` is in data/words/names.txt, which lists given names, and surnames that are common words.
bool is_listed_name(std::string_view word);
/// Whether `word` names a role, a service or an agent rather than a person, as `root` and `dependabot` do.
bool is_generic_name(std::string_view word);

}  // namespace tl::transcript
