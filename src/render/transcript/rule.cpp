#include "render/transcript/rule.hpp"

#include <algorithm>
#include <array>

#include "adapters/tool_catalog.hpp"
#include "base/json.hpp"
#include "base/json_writer.hpp"
#include "base/placeholder.hpp"
#include "base/resource.hpp"
#include "base/text.hpp"

namespace tl::transcript {
namespace {

constexpr std::string_view kRulePath = "data/transcript-rule.json";
constexpr std::array<std::string_view, 6> kAnchorNames{"anywhere", "word", "start",
                                                       "head",     "tail", "after_path"};

StringList parse_string_list(json::Value list) {
  StringList words;
  for (const json::Value word : list.get_items()) words.emplace_back(word.get_text());
  return words;
}

// Includes only the names that start with `prefix`, and strips that prefix.
TextMap<Classification> parse_classifications(json::Value groups, std::string_view prefix) {
  TextMap<Classification> classes;
  for (const json::Value group : groups.get_items()) {
    const Classification group_class =
        group["class"].get_text() == "incidental" ? Classification::incidental : Classification::behaviour;
    for (const std::string& name : parse_string_list(group["names"])) {
      if (name.starts_with(prefix)) classes.emplace(name.substr(prefix.size()), group_class);
    }
  }
  return classes;
}

std::vector<TranscriptRule::NamedPrefix> parse_named_prefixes(json::Value lists) {
  std::vector<TranscriptRule::NamedPrefix> prefixes;
  for (const auto [name, texts] : lists.get_members()) {
    for (const std::string& text : parse_string_list(texts)) prefixes.push_back({std::string(name), text});
  }
  return prefixes;
}

std::vector<RewritePattern> parse_patterns(json::Value groups) {
  std::vector<RewritePattern> patterns;
  for (const json::Value group : groups.get_items()) {
    const auto anchor =
        std::ranges::find(kAnchorNames, get_non_empty(group["where"].get_text(), kAnchorNames[0]));
    for (const auto [search_pattern, replacement] : group["replace"].get_members()) {
      patterns.push_back({.search_pattern = std::string(search_pattern),
                          .replacement = std::string(replacement.get_text()),
                          .id_category = std::string(group["numbered"].get_text()),
                          .anchor = static_cast<RewritePattern::Anchor>(anchor - kAnchorNames.begin()),
                          .replaces_everywhere = group["everywhere"].is_true(),
                          .runtimes = parse_string_list(group["runtimes"]),
                          .types = parse_string_list(group["types"]),
                          .tools = parse_string_list(group["tools"])});
    }
  }
  return patterns;
}

TranscriptRule parse_rule() {
  json::Parser parser;
  const json::Value data = parser.parse(find_resource(kRulePath).value());
  const json::Value public_section = data["public"];
  TranscriptRule parsed_rule{
      .version = static_cast<int>(data["version"].get_integer()),
      .extra_fields = parse_classifications(data["fields"], "extra."),
      .meta_kinds = parse_classifications(data["meta_kinds"], ""),
      .incidental_when_empty = parse_string_list(data["incidental_when_empty"]),
      .incidental_prefixes = parse_named_prefixes(data["incidental_when_starting_with"]),
      .incidental_tasks = parse_string_list(data["sub_agents"]["incidental_tasks"]),
      .outcome_prefixes = parse_named_prefixes(data["failures_starting_with"]),
      .patterns = parse_patterns(data["patterns"]),
      .public_version = static_cast<int>(public_section["version"].get_integer()),
      .omission_descriptions = parse_string_list(public_section["left_out"]),
      .public_kinds = parse_string_list(public_section["meta_kinds_with_text"]),
      .public_fields = parse_string_list(public_section["extra_fields_with_values"]),
      .common_names = parse_string_list(public_section["names_of_nobody"]),
      .version_tags = parse_string_list(public_section["not_hosts"]),
      .home_patterns = parse_patterns(public_section["patterns"])};
  for (const auto [name, category] : data["id_arguments"].get_members())
    parsed_rule.id_arguments.emplace(name, category.get_text());
  return parsed_rule;
}

Classification find_classification(const TextMap<Classification>& classes, std::string_view name) {
  const auto entry = classes.find(name);
  return entry == classes.end() ? Classification::unknown : entry->second;
}

}  // namespace

Classification TranscriptRule::classify_extra_field(std::string_view key) const {
  return find_classification(extra_fields, key);
}

Classification TranscriptRule::classify_meta_event(std::string_view kind, std::string_view subtype) const {
  Classification classification = subtype.empty()
                                      ? Classification::unknown
                                      : find_classification(meta_kinds, concat({kind, "/", subtype}));
  if (classification == Classification::unknown) classification = find_classification(meta_kinds, kind);
  if (classification != Classification::unknown) return classification;
  return find_classification(meta_kinds, concat({kind.substr(0, kind.find('.') + 1), "*"}));
}

std::string get_rule_text() {
  StringList quoted_names;
  for (const auto& tool : adapters::ToolCatalog::get_default().get_entries()) {
    std::string quoted_name = json::quote_string(tool.name);
    if (tool.tool_class == model::ToolClass::delegate && !contains_word(quoted_names, quoted_name))
      quoted_names.push_back(std::move(quoted_name));
  }
  return fill_json_placeholder(find_resource(kRulePath).value(), "delegate_tools",
                               concat({"[", join(quoted_names, ", "), "]"}));
}

bool can_start_sub_agent(std::string_view runtime, std::string_view tool_name) {
  return adapters::ToolCatalog::get_default().classify_tool(runtime, tool_name) == model::ToolClass::delegate;
}

const TranscriptRule& get_rule() {
  static const TranscriptRule parsed_rule = parse_rule();
  return parsed_rule;
}

bool contains_word(const StringList& words, std::string_view word) {
  return std::ranges::contains(words, word);
}

}  // namespace tl::transcript
