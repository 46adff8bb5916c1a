#include "render/transcript/rewriter.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tl::transcript {
namespace {

using Anchor = RewritePattern::Anchor;

// Bounds how far a pattern scans, which keeps a pass linear in the text size.
constexpr std::size_t kMaxMatchBytes = 400;
constexpr std::size_t kTailLines = 4;

std::size_t read_byte_pair(std::string_view text, std::size_t position) {
  return static_cast<unsigned char>(text[position]) |
         static_cast<std::size_t>(static_cast<unsigned char>(text[position + 1])) << 8;
}

bool is_hex(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }

bool continues_file_name(std::string_view remaining) {
  return !remaining.empty() && (is_word_byte(remaining[0]) || (remaining.size() > 1 && remaining[0] == '.' &&
                                                               is_alphanumeric(remaining[1])));
}

bool matches_wildcard(char wildcard, std::string_view remaining) {
  switch (wildcard) {
    case 'n':
      return is_digit(remaining[0]) ||
             (remaining.size() > 1 && is_digit(remaining[1]) &&
              std::string_view(".e-").contains(remaining[0])) ||
             remaining.starts_with("e-");
    case 'x': return is_hex(remaining[0]);
    case 'w': return is_word_byte(remaining[0]);
    case 'c':
    case 'd':
    case 'f': return continues_file_name(remaining) || static_cast<unsigned char>(remaining[0]) >= 0x80;
    case 'q': return remaining[0] != '"' && remaining[0] != '\n';
    default: return remaining[0] != '\n';
  }
}

// Returns the size of the match of `search_pattern` at the start of `text`, or 0. Sets `capture` to the text
// matched by the first wildcard other than `%d`.
std::size_t match_pattern(std::string_view search_pattern, std::string_view text, std::string_view& capture) {
  std::size_t position = 0;
  capture = {};
  for (std::size_t pattern_index = 0; pattern_index < search_pattern.size(); ++pattern_index) {
    if (search_pattern[pattern_index] != '%') {
      if (position == text.size() || text[position] != search_pattern[pattern_index]) return 0;
      ++position;
      continue;
    }
    std::size_t required_length = 0;
    while (is_digit(search_pattern[++pattern_index]))
      required_length = required_length * 10 + (search_pattern[pattern_index] - '0');
    if (search_pattern[pattern_index] == '$') return position == text.size() ? position : 0;
    const std::size_t start = position;
    if (search_pattern[pattern_index] == 'c' &&
        (position == text.size() || text[position] < 'A' || text[position] > 'Z'))
      return 0;
    while (position < text.size() && position < kMaxMatchBytes &&
           matches_wildcard(search_pattern[pattern_index], text.substr(position)))
      ++position;
    if (position == start || position >= kMaxMatchBytes ||
        (required_length > 0 && position - start != required_length))
      return 0;
    if (capture.empty() && search_pattern[pattern_index] != 'd')
      capture = text.substr(start, position - start);
  }
  return position;
}

bool satisfies_anchor(const RewritePattern& pattern, std::string_view text, std::size_t position) {
  const bool starts_line = position == 0 || text[position - 1] == '\n' || text[position] == '\n';
  switch (pattern.anchor) {
    case Anchor::word: return starts_word(text, position);
    case Anchor::start: return position == 0;
    case Anchor::head: {
      const std::size_t end = text.substr(0, kMaxMatchBytes).find("\nOutput:");
      return starts_line && end != std::string_view::npos && position < end;
    }
    case Anchor::tail: {
      const std::string_view remaining = text.substr(position + 1);
      const std::string_view literal_prefix =
          std::string_view(pattern.search_pattern).substr(0, pattern.search_pattern.find('%'));
      return starts_line && remaining.size() < kMaxMatchBytes && !remaining.contains(literal_prefix) &&
             static_cast<std::size_t>(std::ranges::count(remaining, '\n')) <= kTailLines;
    }
    default: return true;
  }
}

bool matches_allowlist(const StringList& allowlist, std::string_view word) {
  return allowlist.empty() || contains_word(allowlist, word);
}

// Removes the path or path placeholder at the end of `out`.
void remove_trailing_path(std::string& out) {
  const std::size_t window_start = out.size() - std::min(out.size(), kMaxMatchBytes);
  const std::string_view window = std::string_view(out).substr(window_start);
  const std::size_t token_start = window.find_last_of(" \t\r\n\"'`=:,;()[]<>|") + 1;
  const std::size_t start = std::min(window.find_first_of("/~", token_start), window.find("⟨", token_start));
  if (start != std::string_view::npos) out.resize(window_start + start);
}

}  // namespace

std::string make_placeholder(std::string_view name) { return concat({"⟨", name, "⟩"}); }

bool is_distinctive(std::string_view id) {
  return id.size() >= 16 || (id.size() >= 6 && std::ranges::any_of(id, is_digit)) ||
         (id.size() >= 8 && std::ranges::all_of(id, is_hex));
}

Rewriter::Rewriter(const std::vector<RewritePattern>& patterns, std::string_view runtime)
    : bucket_indexes_(1 << 16), buckets_(1) {
  for (const RewritePattern& pattern : patterns) {
    if (matches_allowlist(pattern.runtimes, runtime))
      get_or_create_bucket(pattern.search_pattern).patterns.push_back(&pattern);
  }
}

Rewriter::Bucket& Rewriter::get_or_create_bucket(std::string_view prefix) {
  // Many byte pairs are invalid in UTF-8, so the 16-bit index cannot overflow.
  std::uint16_t& bucket_index = bucket_indexes_[read_byte_pair(prefix, 0)];
  if (bucket_index == 0) {
    bucket_index = static_cast<std::uint16_t>(buckets_.size());
    buckets_.emplace_back();
  }
  return buckets_[bucket_index];
}

void Rewriter::add_literal(std::string_view literal, std::string_view replacement, Boundary boundary) {
  if (literal.size() < 2 || !literals_.emplace(literal, Literal{std::string(replacement), boundary}).second)
    return;
  std::vector<std::size_t>& literal_sizes = get_or_create_bucket(literal).literal_sizes;
  const auto insert_position = std::ranges::lower_bound(literal_sizes, literal.size(), std::greater());
  if (insert_position == literal_sizes.end() || *insert_position != literal.size())
    literal_sizes.insert(insert_position, literal.size());
}

const std::string* Rewriter::find_placeholder(std::string_view category, std::string_view id) const {
  const auto category_placeholders = placeholders_by_category_.find(category);
  if (category_placeholders == placeholders_by_category_.end()) return nullptr;
  const auto entry = category_placeholders->second.find(id);
  return entry == category_placeholders->second.end() ? nullptr : &entry->second;
}

const std::string& Rewriter::assign_placeholder(std::string_view category, std::string_view id) {
  TextMap<std::string>& category_placeholders = placeholders_by_category_[std::string(category)];
  const auto [entry, is_new] = category_placeholders.try_emplace(std::string(id));
  if (is_new) {
    entry->second = make_placeholder(concat({category, "-", std::to_string(category_placeholders.size())}));
    if (is_distinctive(id)) add_literal(id, entry->second, Boundary::word);
  }
  return entry->second;
}

Rewriter::Match Rewriter::find_match_at(std::string_view text, std::size_t position, const Step& step) {
  const Bucket& bucket = buckets_[bucket_indexes_[read_byte_pair(text, position)]];
  const std::string_view remaining = text.substr(position);
  const bool is_word_start = starts_word(text, position);
  for (const std::size_t size : bucket.literal_sizes) {
    if (size > remaining.size() || (!is_word_start && is_alphanumeric(remaining[0]))) continue;
    if (size < remaining.size() && is_alphanumeric(remaining[size]) && is_alphanumeric(remaining[size - 1]))
      continue;
    const auto entry = literals_.find(remaining.substr(0, size));
    if (entry == literals_.end()) continue;
    const Literal& literal = entry->second;
    // `-I/home/dev/shop` contains the path `/home/dev/shop`; `/mnt/home/dev/shop` does not.
    const bool follows_flag =
        position > 1 && text[position - 2] == '-' && (position == 2 || text[position - 3] == ' ');
    const bool has_start_boundary = is_word_start || follows_flag || literal.boundary == Boundary::none;
    if (has_start_boundary &&
        (literal.boundary != Boundary::path || !continues_file_name(remaining.substr(size))))
      return {size, literal.replacement};
  }
  for (const RewritePattern* pattern : bucket.patterns) {
    std::string_view capture;
    const std::size_t size = match_pattern(pattern->search_pattern, remaining, capture);
    if (size == 0 || !matches_allowlist(pattern->types, step.row.event_type) ||
        !matches_allowlist(pattern->tools, step.row.tool_name) ||
        !satisfies_anchor(*pattern, text, position)) {
      continue;
    }
    Match match{size, pattern->replacement, pattern->anchor == Anchor::after_path};
    if (pattern->id_category.empty()) return match;
    if (id_filter_ && !id_filter_(text, position, size)) continue;
    const std::string& token = assign_placeholder(pattern->id_category, capture);
    if (pattern->replaces_everywhere && capture.size() > 3) add_literal(capture, token, Boundary::word);
    match.replacement = replace_all(pattern->replacement, "%1", token);
    return match;
  }
  return {};
}

bool Rewriter::rewrite(std::string_view text, const Step& step, std::string& out) {
  std::size_t copied_bytes = 0;
  out.clear();
  const std::uint16_t* const bucket_indexes = bucket_indexes_.data();
  for (std::size_t position = 0; position + 1 < text.size(); ++position) {
    if (bucket_indexes[read_byte_pair(text, position)] == 0) continue;
    const Match match = find_match_at(text, position, step);
    if (match.size == 0) continue;
    out += text.substr(copied_bytes, position - copied_bytes);
    if (match.removes_preceding_path) remove_trailing_path(out);
    out += match.replacement;
    copied_bytes = position + match.size;
    position = copied_bytes - 1;
  }
  if (copied_bytes > 0) out += text.substr(copied_bytes);
  return copied_bytes > 0;
}

void edit_texts(Step& step, const ScalarEdit& edit) {
  thread_local json::Parser parser;
  const json::Value arguments = step.has_type("tool_call") ? parser.parse(step.row.text) : json::Value();
  if (arguments.is_object()) {
    step.row.text = serialize_sorted_json(arguments, edit);
  } else if (std::string edited; edit({}, step.row.text, edited)) {
    step.row.text = std::move(edited);
  }
  for (JsonField& detail : step.details) detail.json = serialize_sorted_json(parser.parse(detail.json), edit);
}

}  // namespace tl::transcript
