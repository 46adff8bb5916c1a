#include "mask/known/session_secrets.hpp"

#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/escapes.hpp"
#include "mask/literals.hpp"
#include "mask/names.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr CharSet kNameChars = kLetter + "-_./:";
/// A shorter secret could be a part of an unrelated word.
constexpr std::size_t kMinSubstringBytes = 10;

}  // namespace

bool SessionSecrets::can_match(std::string_view value) {
  constexpr std::size_t kMinNumberDigits = 10;
  constexpr std::size_t kMinWordLetters = 16;
  if (value.size() < kMinBytes || value.size() > kMaxBytes || kNewline.matches_any(value)) return false;
  const auto is_non_ascii = [](char c) { return static_cast<std::uint8_t>(c) >= 0x80; };
  if (std::ranges::all_of(value, is_non_ascii)) return false;
  if (!kLetter.matches_any(value) && std::ranges::none_of(value, is_non_ascii))
    return kDigit.count(value) >= kMinNumberDigits && has_diverse_chars(value);
  if (is_unambiguous_expression(value) || is_path_or_url(value)) return false;
  if (value.contains(' ')) return is_passphrase_like(value);
  if (!kNameChars.matches_all(value) || is_random(value) || is_fragmented(value)) return true;
  // The value consists of words. It may also be the name of a variable, a file or a stored secret.
  if (has_matching_word(value, is_secret_related_word)) return false;
  if (!kLetter.matches_all(value)) return is_passphrase_like(value);
  return value.size() >= (count_words(value) > 1 ? kMinSubstringBytes : kMinWordLetters);
}

bool SessionSecrets::add(std::string_view value) {
  if (!values_.emplace(value).second) return false;
  literals_.add(value);
  literals_.add(percent_encode(value));
  has_escapable_value_ = has_escapable_value_ || value.contains('"');
  return true;
}

void SessionSecrets::find_occurrences(std::string_view text, std::string& buffer,
                                      SecretFindings& findings) const {
  literals_.find_all(
      has_escapable_value_ ? replace_sentinels(text, buffer) : text, [&](std::size_t begin, std::size_t end) {
        const auto is_inside_word = [&](std::size_t position) {
          return kAlnum(get_char(text, position - 1)) && kAlnum(get_char(text, position));
        };
        if (end - begin >= kMinSubstringBytes || (!is_inside_word(begin) && !is_inside_word(end)))
          findings.push_back({begin, end, kRepeatedRule});
        return true;
      });
}

void SessionSecrets::remove_from_labels(MaskHit& hit) const {
  for (std::string_view* label : {&hit.name, &hit.account}) {
    if (literals_.occurs_in(*label)) *label = {};
  }
}

std::size_t SessionSecrets::find_partial_secret(std::string_view text) const {
  constexpr std::size_t kMinPrefixBytes = 4;
  for (std::size_t size = std::min(text.size(), kMaxBytes); size >= kMinPrefixBytes; --size) {
    const std::string_view suffix = text.substr(text.size() - size);
    const auto value = values_.upper_bound(suffix);
    if (value != values_.end() && value->starts_with(suffix)) return size;
  }
  return 0;
}

}  // namespace tl::mask
