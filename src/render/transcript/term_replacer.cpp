#include "render/transcript/term_replacer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/transcript/rewriter.hpp"
#include "render/transcript/tokens.hpp"

namespace tl::transcript {
namespace {

using Scope = TermReplacer::Scope;

// Shorter names often occur in camelCase identifiers by coincidence, such as `tim` in `timStamp`.
constexpr std::size_t kMinCamelCaseNameLength = 5;
constexpr std::size_t kMaxPlaceholderBytes = 32;

// Lowercases the characters whose lower case has the same size, so that offsets stay valid.
std::string fold_case(std::string_view text) {
  std::string folded_text = to_ascii_lowercase(text);
  if (is_ascii(text)) return folded_text;
  for (std::string_view remaining = text; !remaining.empty();) {
    const std::size_t position = text.size() - remaining.size();
    if (take_character(remaining) < 0x80) continue;
    const std::size_t size = text.size() - remaining.size() - position;
    if (const std::string lowercase = to_lowercase(text.substr(position, size)); lowercase.size() == size)
      folded_text.replace(position, size, lowercase);
  }
  return folded_text;
}

bool is_word_boundary(std::string_view text, std::size_t position) {
  if (position == 0 || position == text.size()) return true;
  const bool follows_letter = !starts_word(text, position) || is_two_byte_letter_at(text, position - 1);
  return !follows_letter || !(is_alphanumeric(text[position]) || is_two_byte_letter_at(text, position));
}

// `ingrid2` and `ingridLaptop` contain the name `ingrid`, but `ingridsson` does not.
bool is_name_boundary(std::string_view text, std::size_t position, std::size_t name_size) {
  if (is_word_boundary(text, position)) return true;
  const char previous_byte = text[position - 1];
  if (is_digit(previous_byte) != is_digit(text[position])) return name_size > 2;
  return name_size >= kMinCamelCaseNameLength && (previous_byte < 'A' || previous_byte > 'Z') &&
         is_capitalized(text.substr(position));
}

bool is_inside_sentence(std::string_view text, std::size_t position) {
  return position >= 2 && text[position - 1] == ' ' &&
         (is_letter(text[position - 2]) || text[position - 2] == ',');
}

bool is_in_scope(std::string_view text, std::size_t position, std::size_t size, Scope scope) {
  if (scope == Scope::anywhere) return true;
  const std::string_view word = text.substr(position, size);
  if (scope == Scope::short_name && is_capitalized(word.substr(1))) return false;
  if (scope == Scope::name || scope == Scope::short_name)
    return is_name_boundary(text, position, size) && is_name_boundary(text, position + size, size);
  const std::string_view next_bytes = text.substr(position + size, 2);
  const bool is_code = starts_with_any(next_bytes, {"(", "_"}) ||
                       (next_bytes.size() == 2 && next_bytes[0] == '.' && is_letter(next_bytes[1]));
  return is_capitalized(word) && !is_capitalized(word.substr(1)) && !is_code && next_bytes != "'t" &&
         is_word_boundary(text, position) && is_word_boundary(text, position + size) &&
         (scope == Scope::capitalized_word || is_inside_sentence(text, position));
}

// Returns the size of the placeholder or escaped bracket at the start of `text`, or 0.
std::size_t get_placeholder_size(std::string_view text) {
  constexpr std::string_view kEscapedBracket = "⟨⟨";
  constexpr std::string_view kClosingBracket = "⟩";
  if (!text.starts_with("⟨")) return 0;
  if (text.starts_with(kEscapedBracket)) return kEscapedBracket.size();
  const std::size_t end = text.substr(0, kMaxPlaceholderBytes).find(kClosingBracket);
  return end == std::string_view::npos ? 0 : end + kClosingBracket.size();
}

}  // namespace

void TermReplacer::add_term(std::string_view text, std::string_view placeholder_name, Scope scope) {
  if (text.empty()) return;
  std::size_t node_index = 0;
  for (const char byte : fold_case(text)) {
    Node& node = nodes_[node_index];
    if (const std::size_t child = node.child_bytes.find(byte); child != std::string::npos) {
      node_index = node.child_indexes[child];
      continue;
    }
    node_index = nodes_.size();
    node.child_bytes += byte;
    node.child_indexes.push_back(node_index);
    nodes_.emplace_back();
  }
  if (const Term term{placeholder_name, scope}; !std::ranges::contains(nodes_[node_index].terms, term))
    nodes_[node_index].terms.push_back(term);
}

TermReplacer::Match TermReplacer::find_longest_match(std::string_view text, std::string_view folded_text,
                                                     std::size_t position) const {
  Match match;
  const Node* node = nodes_.data();
  for (std::size_t size = 1; position + size <= text.size(); ++size) {
    const std::size_t child = node->child_bytes.find(folded_text[position + size - 1]);
    if (child == std::string::npos) break;
    node = &nodes_[node->child_indexes[child]];
    const auto term = std::ranges::find_if(node->terms, [&](const Term& candidate) {
      return is_in_scope(text, position, size, candidate.scope);
    });
    if (term != node->terms.end()) match = {size, term->placeholder_name};
  }
  return match;
}

void TermReplacer::add_joined_terms(const std::vector<std::string>& words, std::string_view placeholder_name,
                                    Scope scope) {
  for (const std::string_view separator : {" ", "_", "-", ".", "", "+", "%20"})
    add_term(join(words, separator), placeholder_name, scope);
}

std::size_t TermReplacer::replace_terms(std::string& text) {
  const std::string folded_text = fold_case(text);
  output_buffer_.clear();
  std::size_t copied_bytes = 0;
  std::size_t replacement_count = 0;
  for (std::size_t position = 0; position < text.size();) {
    const Match match = find_longest_match(text, folded_text, position);
    if (match.size == 0) {
      position += std::max<std::size_t>(1, get_placeholder_size(std::string_view(text).substr(position)));
      continue;
    }
    output_buffer_.append(text, copied_bytes, position - copied_bytes) +=
        make_placeholder(match.placeholder_name);
    copied_bytes = position += match.size;
    ++replacement_count;
  }
  if (replacement_count > 0) text = output_buffer_.append(text, copied_bytes);
  return replacement_count;
}

}  // namespace tl::transcript
