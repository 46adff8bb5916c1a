#include "mask/languages/phrases.hpp"

#include "mask/languages/characters.hpp"

namespace tl::mask::languages {
namespace {

WordRoles get_punctuation_roles(std::string_view text, std::size_t position, const FoldedChar& c) {
  const bool is_inside_word = c.end == position + 1 && kAlnum(get_char(text, c.end));
  switch (c.code_point) {
    case ':':
    case '=': return kCopula;
    case '-': return is_inside_word ? WordRoles{} : kCopula;
    case ',':
    case ';': return kConjunction;
    case '?': return kSentenceEnd | kRequestWord;
    case '.': return is_inside_word ? WordRoles{} : kSentenceEnd;
    case '!':
    case '\n': return kSentenceEnd;
    default: return 0;
  }
}

bool is_word_char(char32_t c) { return is_spaced_letter(c) || (c >= '0' && c <= '9'); }

/// Reads a word that is in no table. It takes the roles of its last component if it is a compound.
PhraseToken read_unknown_word(std::string_view text, std::size_t begin, std::size_t limit) {
  constexpr std::size_t kMinComponentBytes = 3;
  PhraseToken token{begin, read_folded_char(text, begin).end, 0, kWordWeight};
  for (FoldedChar c; token.end < limit && is_word_char((c = read_folded_char(text, token.end)).code_point);
       token.end = c.end) {
    if (token.end - begin < kMinComponentBytes) continue;
    if (const Lexicon::Match match = get_full_lexicon().match_at(text, token.end);
        (match.roles & (kAnySecretName | kMetadataNoun)) != 0) {
      return {begin, match.end, match.roles, kWordWeight};
    }
  }
  return token;
}

}  // namespace

PhraseToken read_token(std::string_view text, std::size_t position, std::size_t end) {
  end = std::min(end, text.size());
  for (FoldedChar c; position < end; position = c.end) {
    c = read_folded_char(text, position);
    if (!is_word_char(c.code_point) && !is_unspaced_letter(c.code_point)) {
      if (const WordRoles roles = get_punctuation_roles(text, position, c); roles != 0)
        return {position, c.end, roles, 0};
      continue;
    }
    if (const Lexicon::Match match = get_full_lexicon().match_at(text, position);
        match.roles != 0 && !(kLetter(text[match.end - 1]) && kDigit(get_char(text, match.end)))) {
      return {position, match.end, match.roles, kWordWeight};
    }
    return is_unspaced_letter(c.code_point) ? PhraseToken{position, c.end, 0, 1}
                                            : read_unknown_word(text, position, end);
  }
  return {end, end};
}

PhraseSummary summarize_phrase(std::string_view text, std::size_t begin, std::size_t end) {
  PhraseSummary summary;
  bool is_first = true;
  bool is_in_head = true;
  for (PhraseToken token{.end = begin}; !(token = read_token(text, token.end, end)).is_empty();) {
    // A value can be on the line after its label.
    const bool is_label_end = get_char(text, token.begin) != '.' && token.roles == kSentenceEnd &&
                              (summary.last_roles & kCopula) != 0;
    // "la" and "a" are articles after a preposition or a copula, and otherwise can be prepositions.
    const bool is_filler = token.roles == kFiller || ((token.roles & kFiller) != 0 &&
                                                      (summary.last_roles & (kPossessive | kCopula)) != 0);
    if (is_filler || is_label_end) continue;
    if ((token.roles & (kConjunction | kSentenceEnd)) != 0) {
      summary.clause_roles = 0;
      summary.clause_weight = 0;
    }
    is_in_head = is_in_head && (token.roles & (kLocative | kPossessive | kConjunction | kSentenceEnd)) == 0;
    if (is_in_head) summary.head_roles |= token.roles;
    if (std::exchange(is_first, false)) summary.first_roles = token.roles;
    summary.previous_roles = std::exchange(summary.last_roles, token.roles);
    summary.all_roles |= token.roles;
    summary.clause_roles |= token.roles;
    summary.weight += token.weight;
    summary.clause_weight += token.weight;
  }
  return summary;
}

std::size_t find_window_begin(std::string_view text, std::size_t position, std::size_t limit) {
  const std::size_t begin = find_char_begin(text, kNotNewline.skip_back(text, position, limit));
  return kAlnum(get_char(text, begin - 1)) ? std::min(position, kAlnum.skip(text, begin, limit)) : begin;
}

}  // namespace tl::mask::languages
