#pragma once

#include <string_view>

namespace tl::mask {

// Predicates that distinguish a literal secret from a variable, a template, an example or a sentence.

/// Matches a template, an example or a redacted value: `$TOKEN`, `{{ key }}`, `<password>`, `your-key-here`,
/// `****`.
bool is_placeholder(std::string_view value);
bool is_path_or_url(std::string_view value);
/// Matches a command that fetches a secret: `!op read op://vault/item`.
bool is_command_reference(std::string_view value);
/// Matches an unquoted `value` that is a call, a member access or a variable.
bool is_expression(std::string_view value);
/// Like `is_expression`, but rejects `tiger.lily` and `!Tiger`, which are literals in an environment file.
bool is_unambiguous_expression(std::string_view value);
/// Matches a type name, a language keyword or a status: `string`, `null`, `required`.
bool is_reserved_word(std::string_view value);
/// Returns whether each word of `value` occurs in `name` or is secret-related, as in `ACCESS_TOKEN =
/// "access_token"`.
bool repeats_name(std::string_view value, std::string_view name);
/// Matches space-separated words that form a label or a message, as opposed to a passphrase.
bool is_sentence(std::string_view value);
/// Returns whether `value` contains a word such as "the", "of" or "is".
bool has_function_word(std::string_view value);
/// Returns whether `value` has only letters and separators, and the entropy score of ordinary words.
bool contains_only_words(std::string_view value);
/// Matches a value whose form alone indicates a password, even in prose: `Summer2024!`.
bool is_password_like(std::string_view value);
/// Matches three or more joined words: `correct-horse-battery`.
bool is_passphrase_like(std::string_view value);
/// Matches one long word without a common adjective or participle suffix: `swordfish`, but not `incorrect`.
bool is_compound_word_like(std::string_view value);

}  // namespace tl::mask
