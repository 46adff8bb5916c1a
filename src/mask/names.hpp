#pragma once

#include <cstddef>
#include <string_view>

#include "mask/keywords.hpp"

namespace tl::mask {

/// How strongly a name implies that its value is secret, in ascending order.
enum class NameSensitivity {
  none,
  opaque,    ///< The value is secret if it has the form of a generated key: an unqualified `key` or `token`.
  secret,    ///< Any literal above a minimum length is secret.
  password,  ///< Any literal is secret.
};

/// A variable, field, header or flag name that contains a keyword. In prose, the keyword alone.
struct SecretName {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string_view text;
  KeywordCategory topic{};
  NameSensitivity sensitivity = NameSensitivity::none;
  bool is_flag = false;             ///< Preceded by one or two dashes.
  bool is_query_parameter = false;  ///< Preceded by the `?` or `&` of a URL.
  bool is_unqualified = false;      ///< No qualifier precedes the keyword, inside or outside the name.
  bool is_ambiguous = false;        ///< The keyword also has a non-secret meaning, as `pass` does.
  bool is_verb = false;  ///< The ambiguous keyword is `pass` or `pin`, which are common in sentences.
  bool has_preceding_word = false;  ///< A word and one space precede the name, as in a sentence.
  std::string_view enclosing_text;  ///< The text that `begin` and `end` index.

  /// Whether the name is ambiguous, and a word such as "user" is near it.
  [[nodiscard]] bool has_account_context() const;
  /// Whether the name is ambiguous, and a word such as "fail" is near it.
  [[nodiscard]] bool has_test_context() const;
};

/// Parses and classifies the name that contains `keyword`, which ends at `end`.
SecretName parse_secret_name(std::string_view text, std::size_t end, const Keyword& keyword);

/// Returns whether `word` is a secret keyword or a qualifier of one: `password`, `api`, `signing`.
bool is_secret_related_word(std::string_view word);

}  // namespace tl::mask
