#pragma once

#include <string_view>

namespace tl::mask {

// Digits and punctuation usually indicate a password. These predicates match the text in which they do not.

/// Returns whether `text` consists of words, and has digits only in terms such as `Uint8`, `sha256` or `e2e`.
bool is_worded_text(std::string_view text);

/// Returns whether `value` has a character class of a regular expression.
bool has_pattern_syntax(std::string_view value);

/// Matches a call, a generic type, a regular expression, a redirection or part of a Markdown link.
bool is_code_fragment(std::string_view value);

/// Matches a call up to its first comma: `derive(seed`.
bool is_unclosed_call(std::string_view value);

/// Matches the code between two string literals, which a name at the end of the first appears to introduce:
/// `+env[` in `'KEY='+env['KEY']`.
bool is_between_string_literals(std::string_view value);

/// Matches a measurement or a count: `250ms`, `12/40ms`, `256-bit`, `2024-05-01T10:00:00Z`.
bool is_quantity(std::string_view value);

/// Matches a full or abbreviated Git commit hash.
bool is_commit_hash(std::string_view value);

/// Matches words followed by a digest or a UUID, as in the name of a cache entry, a branch or a container.
bool is_resource_name(std::string_view value);

}  // namespace tl::mask
