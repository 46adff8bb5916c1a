#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tl::transcript {

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};
template <class T>
using TextMap = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;
using StringList = std::vector<std::string>;

enum class Classification { unknown, behaviour, incidental };

/// Matches a volatile or private value in text. See `pattern_syntax` in data/transcript-rule.json.
struct RewritePattern {
  enum class Anchor { anywhere, word, start, head, tail, after_path };

  std::string search_pattern;
  std::string replacement;
  std::string id_category;
  Anchor anchor = Anchor::anywhere;
  bool replaces_everywhere = false;
  StringList runtimes;  ///< An empty list matches everything, here and in `types` and `tools`.
  StringList types;
  StringList tools;
};

/// The parsed data/transcript-rule.json, which separates behaviour from incidental execution details.
struct TranscriptRule {
  struct NamedPrefix {
    std::string name;
    std::string prefix;
  };

  int version = 0;
  TextMap<Classification> extra_fields;
  TextMap<Classification> meta_kinds;  ///< Keyed by `kind/subtype`, `kind` or `prefix.*`.
  StringList incidental_when_empty;
  std::vector<NamedPrefix> incidental_prefixes;  ///< `name` is the meta event's kind.
  StringList incidental_tasks;
  std::vector<NamedPrefix> outcome_prefixes;
  TextMap<std::string> id_arguments;  ///< Maps an argument name to the category of its id.
  std::vector<RewritePattern> patterns;

  // For the public view.
  int public_version = 0;
  StringList omission_descriptions;
  StringList public_kinds;
  StringList public_fields;
  StringList common_names;
  StringList version_tags;
  std::vector<RewritePattern> home_patterns;

  [[nodiscard]] Classification classify_extra_field(std::string_view key) const;
  [[nodiscard]] Classification classify_meta_event(std::string_view kind, std::string_view subtype) const;
};

const TranscriptRule& get_rule();
/// Returns the text of data/transcript-rule.json, with the names of the adapters' delegate tools filled in.
std::string get_rule_text();

bool can_start_sub_agent(std::string_view runtime, std::string_view tool_name);

bool contains_word(const StringList& words, std::string_view word);

}  // namespace tl::transcript
