#include "mask/known/lake_secrets.hpp"

#include <charconv>

#include "base/hash.hpp"
#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/scan.hpp"

namespace tl::mask {
namespace {

/// Printable ASCII, except quotes and the backslash, whose form depends on the escaping around them.
constexpr CharSet kSecretChars = kRunChars + "!#$%&()*,:;<=>?@[]^{|}";

/// Whether the byte at `position` is a digit after a letter, a letter after a digit, or a capital after a
/// small letter.
bool is_transition(std::string_view text, std::size_t position) {
  const char previous = text[position - 1];
  const char current = text[position];
  return kDigit(current) ? kLetter(previous)
                         : (kLetter(current) && kDigit(previous)) || (kUpper(current) && kLower(previous));
}

/// A prefilter that saves the SHA-256 of paths and identifiers.
bool has_key_form(std::string_view value) {
  constexpr std::size_t kMaxBytesPerTransition = 10;
  constexpr static CharSet kListSeparators(",:;|");
  const std::size_t symbol_count = kNotAlnum.count(value);
  if (symbol_count > 2 && kListSeparators.count(value) == symbol_count) return false;
  std::size_t transition_count = 0;
  for (std::size_t i = 1; i < value.size(); ++i) transition_count += is_transition(value, i) ? 1 : 0;
  return (symbol_count <= 2 || transition_count * kMaxBytesPerTransition >= value.size()) &&
         can_contain_key(value);
}

/// Returns the size of the prefix at `position` that a secret can follow without a separator: the digits of a
/// percent escape, `0x`, or the letter of a flag. Returns 0 if there is none.
std::size_t get_attached_prefix_size(std::string_view text, std::size_t position) {
  const char previous = get_char(text, position - 1);
  if (previous == '%' || (text[position] == '0' && get_char(text, position + 1) == 'x')) return 2;
  return previous == '-' && !kAlnum(get_char(text, position - 2)) ? 1 : 0;
}

bool is_letter_digit_pair(const char* bytes) {
  const auto is_digit = [](char c) { return static_cast<std::uint8_t>(c - '0') < 10; };
  const auto is_letter = [](char c) { return static_cast<std::uint8_t>((c | 0x20) - 'a') < 26; };
  return ((is_digit(bytes[0]) & is_letter(bytes[1])) | (is_letter(bytes[0]) & is_digit(bytes[1]))) != 0;
}

/// Returns the position of the first adjacent letter and digit from `position` on, or the size of `text`.
std::size_t find_letter_digit_pair(std::string_view text, std::size_t position) {
  constexpr std::size_t kBlockBytes = 32;
  // The compiler vectorizes the inner loop.
  for (; position + kBlockBytes < text.size(); position += kBlockBytes) {
    std::uint8_t has_pair = 0;
    for (std::size_t i = 0; i < kBlockBytes; ++i)
      has_pair |= is_letter_digit_pair(text.data() + position + i) ? 1 : 0;
    if (has_pair != 0) break;
  }
  while (position + 1 < text.size() && !is_letter_digit_pair(text.data() + position)) ++position;
  return position + 1 < text.size() ? position : text.size();
}

bool is_key_run(std::string_view text, std::size_t run_end) {
  return can_contain_key(slice(text, kRunChars.skip_back(text, run_end), run_end));
}

class KeyRunDetector final : public CandidateVisitor {
 public:
  explicit KeyRunDetector(std::string_view text) : text_(text) {}
  void visit_run(std::size_t end) override { has_key_run = has_key_run || is_key_run(text_, end); }

  bool has_key_run = false;

 private:
  std::string_view text_;
};

std::uint64_t combine_id(std::uint32_t fingerprint, std::size_t length) {
  return std::uint64_t{fingerprint} << 32 | length;
}

std::uint64_t compute_id(std::string_view value) {
  const Sha256 digest = sha256(value);
  return combine_id(std::uint32_t{digest[0]} << 24 | digest[1] << 16 | digest[2] << 8 | digest[3],
                    value.size());
}

}  // namespace

std::uint64_t LakeSecrets::make_id(std::string_view fingerprint, std::size_t length) {
  std::uint32_t number = 0;
  std::from_chars(fingerprint.begin(), fingerprint.end(), number, 16);
  return number == 0 || length < kMinLength || length > kMaxLength ? 0 : combine_id(number, length);
}

bool LakeSecrets::can_match(std::string_view value) {
  return value.size() >= kMinLength && value.size() <= kMaxLength && kSecretChars.matches_all(value) &&
         has_key_form(value) && is_unguessable(value) &&
         (find_letter_digit_pair(value, 0) < value.size() || !has_symbols(value));
}

bool LakeSecrets::has_symbols(std::string_view value) {
  KeyRunDetector detector(value);
  scan_candidates(value, detector);
  return !detector.has_key_run;
}

void LakeSecrets::add(std::uint64_t id, bool has_symbols) {
  ids_.insert(id);
  const std::size_t length = static_cast<std::uint32_t>(id);
  const auto insert_length = [&](Lengths& lengths) {
    const auto position = std::ranges::lower_bound(lengths, length);
    if (position == lengths.end() || *position != length) lengths.insert(position, length);
  };
  if (length < kMinLength) return;
  insert_length(run_lengths_);  // A migrated secret has `has_symbols` because its form is unknown.
  if (has_symbols) insert_length(symbol_lengths_);
}

void LakeSecrets::search_word(std::string_view text, std::size_t begin, std::size_t end,
                              const Lengths& lengths, SecretFindings& findings) const {
  const auto search_at = [&](std::size_t start) {
    for (const std::size_t length : lengths) {
      const std::size_t stop = start + length;
      if (stop > end) break;
      if (stop < end && kAlnum(text[stop])) continue;
      const std::string_view value = slice(text, start, stop);
      if (has_key_form(value) && ids_.contains(compute_id(value)) && is_unguessable(value))
        findings.push_back({start, stop, kRepeatedRule});
    }
  };
  if (lengths.empty()) return;
  for (std::size_t start = begin; start + lengths.front() <= end; start = kAlnum.skip(text, start) + 1) {
    search_at(start);
    if (const std::size_t prefix_size = get_attached_prefix_size(text, start)) search_at(start + prefix_size);
  }
}

void LakeSecrets::search_percent_encoded_words(std::string_view text, SecretFindings& findings) const {
  constexpr static CharSet kEncodedChars = kUrlUnreserved + "%";
  for (std::size_t end = 0, percent = 0; (percent = text.find('%', end)) != std::string_view::npos;) {
    const std::size_t begin = kEncodedChars.skip_back(text, percent);
    end = kEncodedChars.skip(text, percent);
    if (end - begin < kMinLength) continue;
    std::string word;
    std::vector<std::size_t> positions;  // In `text`, of each byte of `word`.
    for (std::size_t position = begin; position < end; ++position) {
      positions.push_back(position);
      auto byte = static_cast<std::uint8_t>(text[position]);
      if (byte == '%' && kHex.skip(text, position + 1, 2) == position + 3) {
        std::from_chars(text.data() + position + 1, text.data() + position + 3, byte, 16);
        position += 2;
      }
      word += static_cast<char>(byte);
    }
    positions.push_back(end);
    const std::size_t previous_count = findings.size();
    search_word(word, 0, word.size(), run_lengths_, findings);
    for (SecretFinding& finding : std::span(findings).subspan(previous_count)) {
      finding.begin = positions[finding.begin];
      finding.end = positions[finding.end];
    }
  }
}

void LakeSecrets::find_occurrences(std::string_view text, std::span<const std::size_t> run_ends,
                                   SecretFindings& findings) const {
  std::size_t word_end = 0;
  const auto search_word_at = [&](std::size_t position, const Lengths& lengths) {
    word_end = kSecretChars.skip(text, position);
    search_word(text, kSecretChars.skip_back(text, position), word_end, lengths, findings);
  };
  for (const std::size_t run_end : run_ends) {
    if (run_end > word_end && is_key_run(text, run_end)) search_word_at(run_end, run_lengths_);
  }
  search_percent_encoded_words(text, findings);
  if (symbol_lengths_.empty()) return;
  for (std::size_t position = 0; (position = find_letter_digit_pair(text, position)) < text.size();
       position = word_end)
    search_word_at(position, symbol_lengths_);
}

}  // namespace tl::mask
