#include "mask/languages/lexicon.hpp"

#include <bit>
#include <string>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "mask/languages/characters.hpp"

namespace tl::mask::languages {
namespace {

constexpr std::size_t kRootIndex = 0xFFFF;
constexpr int kMaxInflectionChars = 8;

std::uint32_t make_edge_key(std::size_t parent_index, char32_t c) {
  return static_cast<std::uint32_t>(parent_index) << 16 | (c == '-' || c == '_' || c == '"' ? U' ' : c);
}

/// Returns whether a word starts or ends at `position`, also by a change of case or script.
bool is_word_boundary(std::string_view text, std::size_t position) {
  const char32_t previous = read_previous_char(text, position);
  const char32_t next = read_folded_char(text, position).code_point;
  return !is_spaced_letter(previous) || !is_spaced_letter(next) || (previous < 0x370) != (next < 0x370) ||
         (kLower(text[position - 1]) && kUpper(text[position]));
}

}  // namespace

Lexicon::Lexicon(std::span<const LexiconRow> rows) {
  std::size_t char_count = 0;
  for (const LexiconRow& row : rows) char_count += count_characters(row.entries);
  // Shared prefixes and the spaces between entries keep the node count well below `char_count`.
  nodes_.resize(std::min<std::size_t>(std::bit_ceil(char_count * 2), kRootIndex / 2 + 1));
  for (const LexiconRow& row : rows) {
    for (const std::string_view entry : split(row.entries, ' ')) add_entry(entry, row.roles);
  }
}

void Lexicon::add_entry(std::string_view entry, WordRoles roles) {
  Node attributes{.allows_compound = entry.starts_with('*'), .allows_inflection = entry.ends_with('*')};
  (is_ascii(entry) ? attributes.ascii_roles : attributes.roles) = roles;
  entry =
      slice(entry, attributes.allows_compound ? 1 : 0, entry.size() - (attributes.allows_inflection ? 1 : 0));
  add_spelling(entry, attributes);
  if (entry.contains('_')) add_spelling(replace_all(entry, "_", ""), attributes);
}

void Lexicon::add_spelling(std::string_view spelling, const Node& attributes) {
  if (spelling.empty()) return;
  std::size_t index = kRootIndex;
  for (FoldedChar c; c.end < spelling.size();) {
    c = read_folded_char(spelling, c.end);
    const std::uint32_t key = make_edge_key(index, c.code_point);
    index = find_slot(key);
    nodes_[index].key = key;
  }
  nodes_[index].roles |= attributes.roles;
  nodes_[index].ascii_roles |= attributes.ascii_roles;
  nodes_[index].allows_compound |= attributes.allows_compound;
  nodes_[index].allows_inflection |= attributes.allows_inflection;
  const FoldedChar first = read_folded_char(spelling, 0);
  initial_bigrams_.set(hash_bigram(first.code_point, read_folded_char(spelling, first.end).code_point));
}

std::size_t Lexicon::find_slot(std::uint32_t key) const {
  const std::size_t index_mask = nodes_.size() - 1;
  std::size_t index = (key * 0x9E3779B1U >> 17) & index_mask;
  while (nodes_[index].key != key && nodes_[index].key != 0) index = (index + 1) & index_mask;
  return index;
}

Lexicon::Match Lexicon::match_at(std::string_view text, std::size_t position) const {
  Match match;
  std::size_t char_count = 0;
  std::size_t index = kRootIndex;
  for (FoldedChar c{.end = position}; c.end < text.size();) {
    c = read_folded_char(text, c.end);
    index = find_slot(make_edge_key(index, c.code_point));
    const Node& node = nodes_[index];
    if (node.key == 0) break;
    ++char_count;
    const WordRoles roles = node.roles | (c.end - position == char_count ? node.ascii_roles : 0);
    if (roles == 0 || (!node.allows_compound && !is_word_boundary(text, position))) continue;
    std::size_t end = c.end;
    for (int i = 0; node.allows_inflection && i < kMaxInflectionChars && !is_word_boundary(text, end); ++i)
      end = read_folded_char(text, end).end;
    if (is_word_boundary(text, end)) match = {roles, std::min(end, text.size())};
  }
  return match;
}

std::size_t Lexicon::find_candidate(std::string_view text, std::size_t begin, std::size_t end) const {
  for (FoldedChar first = read_folded_char(text, begin); begin < end;) {
    const FoldedChar second = read_folded_char(text, first.end);
    if (initial_bigrams_[hash_bigram(first.code_point, second.code_point)]) break;
    begin = first.end;
    first = second;
  }
  return begin;
}

}  // namespace tl::mask::languages
