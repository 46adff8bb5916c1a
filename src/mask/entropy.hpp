#pragma once

#include <cstddef>
#include <string_view>

namespace tl::mask {

// Shannon entropy rates a long identifier as high as a key. These functions instead compare the cost of a
// text under two models: words, with their usual letter bigrams and case changes, and uniformly random
// characters. The entropy score is the word cost minus the random cost, in half bits. Words score about -3
// per character and random text about +5. Hexadecimal scores 0, because secret and non-secret values are
// indistinguishable.

/// Aggregates over the tokens of a text. A token is a maximal sequence of letters and digits.
struct EntropyStats {
  std::size_t size = 0;
  int entropy_score = 0;
  int min_token_score = 0;             ///< The lowest entropy score of any token, at most 0.
  std::size_t max_token_size = 0;      ///< Excludes hexadecimal tokens and numbers.
  std::size_t max_hex_token_size = 0;  ///< Excludes numbers.
};

/// Examines at most the first 4,096 bytes of `text`.
EntropyStats compute_entropy_stats(std::string_view text);

/// Returns `text` without the leading and trailing tokens that clearly score as words.
std::string_view trim_word_tokens(std::string_view text);

/// A prefilter that costs one table lookup per character. Random and hexadecimal runs pass; most identifiers
/// do not.
bool can_contain_key(std::string_view run);
/// Returns whether some sequence of consecutive tokens scores as random.
bool has_high_entropy_part(std::string_view text);
bool is_random(std::string_view text);
/// Returns whether case changes and digits split `text` into fragments too short to be words, as in a
/// generated password.
bool is_fragmented(std::string_view text);
bool is_mixed_case(std::string_view text);
bool is_uuid(std::string_view text);
/// Returns false for fillers such as `xxxxxxxx` and `00000000`.
bool has_diverse_chars(std::string_view text);
/// Returns whether `text` has the form of a generated key: random, long hexadecimal or a UUID.
bool is_opaque(std::string_view text);
/// Returns whether `text` is the base64 encoding of printable text.
bool is_base64_text(std::string_view text);
/// Returns whether `text` has enough entropy (about 80 bits) that a brute-force search for its digest is
/// infeasible.
bool is_unguessable(std::string_view text);

}  // namespace tl::mask
