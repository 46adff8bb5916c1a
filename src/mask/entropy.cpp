#include "mask/entropy.hpp"

#include <array>
#include <bitset>
#include <cstdint>
#include <span>

#include "mask/chars.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

/// Bigram costs in half bits, indexed by [previous letter][letter] and encoded as offsets from 'a'. Measured
/// on the words of C and C++ headers and of Python, Perl and npm libraries.
constexpr std::array<std::string_view, 27> kBigramCosts{
    "rjijqnkujtngjhujtgifmmppmt",  // a
    "hmkngoquglrfnpinvjjmgqtskr",  // b
    "gplogqrhjviinqfntjlgkqtrov",  // c
    "innkdooofqskpoipskinjoponu",  // d
    "jpiglkmrotrjkgplnfgirmojov",  // e
    "ipmlhgqtewuiplgnwikkitrtlw",  // f
    "jpnpepmihvsjlhjmthiljprrpr",  // g
    "ftroepsugwrnlpgpwjnilurunt",  // h
    "klijjjjvsvqjjehlslihtluoxl",  // i
    "hsnodopqjsnsopgmqohlfpssss",  // j
    "jpnndnnqgtqlmjlnrngmlrltpv",  // k
    "gpokfnnrfuqgsqgnwqkkknruit",  // l
    "fknneprsguqmkqhgtqjokssspw",  // m
    "iqhhhlfqjtnnqnipuqhflmsvou",  // n
    "nmijolmtlrnjieliwfjjilkrrt",  // o
    "gqnnfopmjunhophjrfkhjrrslv",  // p
    "pnppnqqtmttmpnppolmqbtmrtt",  // q
    "gplleolsgvnmkkhnukiilnpukv",  // r
    "jrjqfopjgvnlnojjrphfirotls",  // s
    "hrmoeoshfvtlopinwhikktppju",  // t
    "kjjmjmlvjwshifoiwhggttupwt",  // u
    "fpnqcoqsfwqomqjoupooqwtrsw",  // v
    "frnmgoqgfutmpihnthkqpvkssv",  // w
    "ingmhkqqhvrnknnfspleqprjnr",  // x
    "nmlrjmovittkhhierkghoqmtqo",  // y
    "gpprbptphttnoqkrttpottprnm",  // z
    "ikhiijlliqojjkkiqihjkmlors",  // start of a word
};

enum IdentifierState : std::uint8_t {
  token_start,
  first_lowercase,
  short_word,
  long_word,
  first_uppercase,
  uppercase_sequence,
  digit_sequence,
  kStateCount
};
enum CharKind : std::uint8_t { lowercase_letter, uppercase_letter, digit, kCharKindCount };

struct StateTransition {
  std::uint8_t cost;
  IdentifierState next_state;
  bool starts_word;
};

/// The identifier model: the cost and next state for each [state][character kind].
constexpr std::array<std::array<StateTransition, kCharKindCount>, kStateCount> kTransitions{{
    /* start */ {{{1, first_lowercase, true}, {4, first_uppercase, true}, {5, digit_sequence, true}}},
    /* initial */ {{{1, short_word, false}, {10, first_uppercase, true}, {8, digit_sequence, true}}},
    /* short_word */ {{{0, long_word, false}, {8, first_uppercase, true}, {10, digit_sequence, true}}},
    /* word */ {{{1, long_word, false}, {5, first_uppercase, true}, {9, digit_sequence, true}}},
    /* capital */ {{{1, short_word, false}, {4, uppercase_sequence, false}, {9, digit_sequence, true}}},
    /* capitals */ {{{9, short_word, false}, {1, uppercase_sequence, false}, {8, digit_sequence, true}}},
    /* number */ {{{6, first_lowercase, true}, {6, first_uppercase, true}, {1, digit_sequence, true}}},
}};

constexpr std::size_t kMaxSampleBytes = 4096;
constexpr int kDigitCost = 7;
constexpr int kSequenceCost = 18;  // Ascending sequences such as "abcdef" and "012345" are not words.
constexpr int kSeparatorScore = -6;
constexpr int kMinRandomScore = 12;
constexpr int kWordScoreThreshold = -22;  // Random text scores this low with probability below 1/2,000.

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::uint8_t kSeparatorIndex = 62;

/// Maps each letter and digit to its index in `kBase64Digits`, and any other byte to `kSeparatorIndex`.
constexpr auto kSymbolIndexes = [] {
  std::array<std::uint8_t, 256> symbols{};
  symbols.fill(kSeparatorIndex);
  for (std::uint8_t i = 0; i < kSeparatorIndex; ++i) symbols[static_cast<std::uint8_t>(kBase64Digits[i])] = i;
  return symbols;
}();

/// Approximates the entropy score of `c` from `previous` alone, with a bias toward random.
constexpr int compute_bigram_score(char previous, char c) {
  if (!kAlnum(c)) return -4;
  if (kDigit(c)) return kLetter(previous) ? 4 : -1;
  const bool is_same_word = kLetter(previous) && (kLower(c) || kUpper(previous));
  const int cost = kBigramCosts[is_same_word ? (previous & 31) - 1 : 26][(c & 31) - 1] - 'a';
  if (!is_same_word) return cost - (kAlnum(previous) ? 5 : 9);
  return std::max(cost - (kUpper(c) ? 8 : 9), c == previous + 1 ? 1 : -9);
}

constexpr auto kBigramScores = [] {
  std::array<std::array<std::int8_t, 64>, 64> table{};
  for (std::size_t i = 0; i < table.size() * table.size(); ++i) {
    table[i / 64][i % 64] =
        static_cast<std::int8_t>(compute_bigram_score(kBase64Digits[i / 64], kBase64Digits[i % 64]));
  }
  return table;
}();

struct AlphanumericToken {
  std::size_t end = 0;
  int entropy_score = 0;
  bool is_hex = false;
  bool is_number = false;
};

/// Returns the cost of `size` uniformly random characters. A long single-case token is assumed to use a
/// smaller alphabet than base64.
int compute_random_cost(int size, bool has_lowercase, bool has_uppercase, bool has_digits) {
  if (size < 12 || (has_lowercase && has_uppercase)) return size * 12;
  return size * (has_digits ? 103 : 94) / 10 + 8;
}

AlphanumericToken score_token(std::string_view text, std::size_t begin) {
  const std::size_t end = kAlnum.skip(text, begin, kMaxSampleBytes);
  if (text[begin] == '0' && get_char(text, begin + 1) == 'x' &&
      end - kHex.skip(text, begin + 2, kMaxSampleBytes) <= 3) {
    return {end, 0, true, end - begin < 18};
  }
  IdentifierState state = token_start;
  int cost = 0;
  int ascending_count = 0;
  unsigned kind_bits = 0;
  bool is_hex = true;
  char previous = 0;
  for (const char c : slice(text, begin, end)) {
    const auto kind = static_cast<CharKind>(static_cast<int>(c < 'a') + static_cast<int>(c < 'A'));
    const StateTransition transition = kTransitions[state][kind];
    const std::size_t row = transition.starts_word ? 26 : (previous & 31) - 1;
    const int base_cost = kind == digit ? kDigitCost : kBigramCosts[row][(c & 31) - 1] - 'a';
    ascending_count = c == previous + 1 ? ascending_count + 1 : 0;
    cost += transition.cost + (ascending_count >= 4 ? kSequenceCost : base_cost);
    kind_bits |= 1U << kind;
    is_hex = is_hex && kHex(c);
    state = transition.next_state;
    previous = c;
  }
  const auto has_kind = [&](CharKind kind) { return (kind_bits >> kind & 1U) != 0; };
  const auto size = static_cast<int>(end - begin);
  if (kind_bits == 1U << digit) return {end, std::min(0, cost - size * 12), false, true};
  if (is_hex && size >= 7 && !(has_kind(lowercase_letter) && has_kind(uppercase_letter)))
    return {end, 0, true, false};
  return {end, cost - compute_random_cost(size, has_kind(lowercase_letter), has_kind(uppercase_letter),
                                          has_kind(digit))};
}

/// Calls `visit(begin, token)` for each alphanumeric token of `text`.
template <class Visitor>
void for_each_token(std::string_view text, const Visitor& visit) {
  for (std::size_t begin = kNotAlnum.skip(text, 0); begin < text.size();) {
    const AlphanumericToken token = score_token(text, begin);
    visit(begin, token);
    begin = kNotAlnum.skip(text, token.end);
  }
}

bool has_random_stats(std::string_view text, const EntropyStats& stats) {
  if (stats.entropy_score < kMinRandomScore) return false;
  text = text.substr(0, kMaxSampleBytes);
  // Abbreviations also score high, but their tokens are short and usually single-case without digits, so such
  // text needs a higher score.
  const bool is_mixed = is_mixed_case(text) || kDigit.count(text) * 8 >= text.size();
  const int min_score_per_four_chars = stats.max_token_size >= 16
                                           ? (is_mixed || !kUpper.matches_any(text) ? 2 : 6)
                                       : stats.max_token_size >= 8 ? (is_mixed ? 3 : 8)
                                                                   : (is_mixed_case(text) ? 6 : 12);
  return stats.entropy_score * 4 >= static_cast<int>(text.size()) * min_score_per_four_chars &&
         has_diverse_chars(text);
}

/// Decodes the start of the base64 `text` into `buffer`. Returns an empty view unless the result is printable
/// ASCII.
std::string_view decode_printable_base64(std::string_view text, std::span<char> buffer) {
  std::size_t size = 0;
  unsigned bits = 0;
  int pending_bit_count = 0;
  for (const char c : text.substr(0, std::min(kBase64Padding.skip_back(text, text.size()), buffer.size()))) {
    if (!kBase64(c)) return {};
    bits = bits << 6 | static_cast<unsigned>(kBase64Digits.find(c));
    pending_bit_count += 6;
    if (pending_bit_count < 8) continue;
    pending_bit_count -= 8;
    const auto byte = static_cast<char>(bits >> pending_bit_count);
    if ((byte < ' ' || byte > '~') && byte != '\n') return {};
    buffer[size++] = byte;
  }
  return {buffer.data(), size};
}

}  // namespace

EntropyStats compute_entropy_stats(std::string_view text) {
  text = text.substr(0, kMaxSampleBytes);
  EntropyStats stats{.size = text.size()};
  for_each_token(text, [&](std::size_t begin, const AlphanumericToken& token) {
    stats.entropy_score += token.entropy_score + (begin > 0 ? kSeparatorScore : 0);
    stats.min_token_score = std::min(stats.min_token_score, token.entropy_score);
    std::size_t& max_size = token.is_hex ? stats.max_hex_token_size : stats.max_token_size;
    if (!token.is_number) max_size = std::max(max_size, token.end - begin);
  });
  return stats;
}

std::string_view trim_word_tokens(std::string_view text) {
  // Maximum-subarray search over the token scores. Trimming either end adds `kWordScoreThreshold` as a
  // penalty.
  std::int64_t sum = 0;
  std::int64_t best_sum = INT64_MIN;
  std::size_t range_begin = 0;
  std::string_view best_range;
  for_each_token(text, [&](std::size_t begin, const AlphanumericToken& token) {
    if (sum + kSeparatorScore < kWordScoreThreshold) {
      sum = kWordScoreThreshold - kSeparatorScore;
      range_begin = begin;
    }
    sum += token.entropy_score + kSeparatorScore;
    if (sum + kWordScoreThreshold > best_sum) {
      best_sum = sum + kWordScoreThreshold;
      best_range = slice(text, range_begin, token.end);
    }
  });
  return sum >= best_sum ? text.substr(range_begin) : best_range;
}

bool can_contain_key(std::string_view run) {
  std::int64_t sum = 0;
  std::int64_t max_sum = 0;
  std::size_t digit_count = 0;
  std::uint8_t previous = kSeparatorIndex;
  for (const char c : run) {
    const std::uint8_t symbol = kSymbolIndexes[static_cast<std::uint8_t>(c)];
    sum = std::max<std::int64_t>(0, sum + kBigramScores[previous][symbol]);
    max_sum = std::max(max_sum, sum);
    digit_count += kDigit(c) ? 1 : 0;
    previous = symbol;
  }
  return max_sum >= 22 || digit_count >= 7;
}

bool has_high_entropy_part(std::string_view text) {
  int sum = 0;
  bool has_reached_threshold = false;
  for_each_token(text, [&](std::size_t, const AlphanumericToken& token) {
    sum = std::clamp(sum + kSeparatorScore, 0, kMinRandomScore) + token.entropy_score;
    has_reached_threshold = has_reached_threshold || sum >= kMinRandomScore;
  });
  return has_reached_threshold;
}

bool is_random(std::string_view text) { return has_random_stats(text, compute_entropy_stats(text)); }

bool is_mixed_case(std::string_view text) {
  text = text.substr(0, kMaxSampleBytes);
  return std::min(kLower.count(text), kUpper.count(text)) * 16 >= text.size();
}

bool is_fragmented(std::string_view text) {
  std::size_t fragment_count = count_words(text);
  for (std::size_t i = 0; i < text.size(); ++i)
    fragment_count += kDigit(text[i]) && !kDigit(get_char(text, i + 1)) ? 1 : 0;
  return text.size() >= 8 && kAlnum.count(text) * 2 <= fragment_count * 5 && kUpper.matches_any(text) &&
         kLower.matches_any(text);
}

bool is_uuid(std::string_view text) {
  return text.size() == 36 && kHex.count(text) == 32 && text[8] == '-' && text[13] == '-' &&
         text[18] == '-' && text[23] == '-';
}

bool has_diverse_chars(std::string_view text) {
  std::bitset<256> seen_bytes;
  for (const char c : text.substr(0, kMaxSampleBytes)) seen_bytes[static_cast<std::uint8_t>(c)] = true;
  return seen_bytes.count() >= std::min<std::size_t>(7, 2 + text.size() / 4);
}

bool is_opaque(std::string_view text) {
  if (text.size() < 12 || kWhitespace.matches_any(text.substr(0, kMaxSampleBytes))) return false;
  const EntropyStats stats = compute_entropy_stats(text);
  if (stats.max_hex_token_size >= 16 || is_uuid(slice_before(text, text.size(), 36)))
    return has_diverse_chars(text);
  const bool is_padded = text.ends_with('=') && text.size() % 4 == 0 && is_mixed_case(text);
  return has_random_stats(text, stats) ||
         ((is_padded || stats.max_token_size >= 16) && stats.entropy_score > 0 && has_diverse_chars(text));
}

bool is_base64_text(std::string_view text) {
  std::array<char, 128> buffer{};
  return text.size() % 4 == 0 && decode_printable_base64(text, buffer).size() >= 5;
}

bool is_unguessable(std::string_view text) {
  // Evaluate the decoded text, because base64 adds no entropy to a weak password.
  std::array<char, 512> buffer{};
  if (const std::string_view decoded = decode_printable_base64(text, buffer); !decoded.empty())
    text = decoded;
  constexpr std::size_t kMinEntropyBits = 80;
  if (!has_diverse_chars(text)) return false;
  if (is_uuid(slice_before(text, text.size(), 36)) ||
      compute_entropy_stats(text).max_hex_token_size * 4 >= kMinEntropyBits)
    return true;
  // A hexadecimal body can follow its prefix without a separator.
  const std::string_view hex_suffix = text.substr(kHex.skip_back(text, text.size(), kMaxSampleBytes));
  if (hex_suffix.size() * 4 >= kMinEntropyBits && kLetter.matches_any(hex_suffix) &&
      has_diverse_chars(hex_suffix))
    return true;
  const std::string_view random_part = trim_word_tokens(text.substr(0, kMaxSampleBytes));
  return random_part.size() * 5 >= kMinEntropyBits && is_opaque(random_part);
}

}  // namespace tl::mask
