#include "render/transcript/home_finder.hpp"

#include <algorithm>
#include <map>

#include "base/process.hpp"
#include "base/text.hpp"
#include "render/transcript/normalization.hpp"
#include "render/transcript/tokens.hpp"
#include "render/transcript/word_lists.hpp"

namespace tl::transcript {
namespace {

// What the run shows about the name that follows `/home/` or `/Users/`.
struct HomeEvidence {
  bool is_own = false;           // Contains a working directory of the run.
  bool is_certain = false;       // A working directory, or a parent of a typical entry of a home directory.
  bool is_route = false;         // Follows an HTTP method or a link attribute.
  bool is_used_as_noun = false;  // Follows an article elsewhere in the run.
};

using HomeEvidenceMap = std::map<std::string, HomeEvidence, std::less<>>;

std::string_view get_home_name(std::string_view home_path) {
  home_path = home_path.substr(0, home_path.find_last_not_of("/\\") + 1);
  return home_path.substr(home_path.find_last_of("/\\") + 1);
}

bool starts_with_home_entry(std::string_view path_remainder) {
  const std::string_view entry =
      path_remainder.substr(std::min(path_remainder.find_first_not_of("/\\"), path_remainder.size()));
  return entry.size() < path_remainder.size() &&
         ((entry.starts_with('.') && !read_word(entry.substr(1)).empty()) ||
          is_one_of(read_word(entry), {"AppData", "Code", "Desktop", "Documents", "Downloads", "Library",
                                       "Projects", "bin", "go", "repos", "src", "work", "workspace"}));
}

bool ends_with_route_prefix(std::string_view preceding_text) {
  constexpr std::size_t kMaxPrefixBytes = 24;
  preceding_text.remove_prefix(preceding_text.size() - std::min(preceding_text.size(), kMaxPrefixBytes));
  preceding_text = preceding_text.substr(0, preceding_text.find_last_not_of(" \"'`\\(={:") + 1);
  std::size_t word_start = preceding_text.size();
  while (!starts_word(preceding_text, word_start)) --word_start;
  const std::string_view word = preceding_text.substr(word_start);
  return is_one_of(word, {"GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}) ||
         is_one_of(to_ascii_lowercase(word), {"href", "route", "navigate", "navigateto", "redirect",
                                              "redirectto", "goto", "endpoint"}) ||
         std::ranges::any_of(std::array{"app.get", "app.post", "router.get", "router.post", "router.push"},
                             [&](std::string_view call) { return preceding_text.ends_with(call); });
}

bool is_file_name(std::string_view name) {
  return name.starts_with('.') ||
         (name.contains('.') &&
          is_one_of(name.substr(name.rfind('.') + 1),
                    {"css", "htm", "html",   "jpg", "js", "json", "jsx", "log", "md",  "php",  "png", "py",
                     "rb",  "sh",  "svelte", "svg", "ts", "tsx",  "txt", "vue", "xml", "yaml", "yml"}));
}

// Whether `name` consists of common words and numbers, as `account-settings` and `42` do.
bool has_only_common_words(std::string_view name) {
  return std::ranges::all_of(split_name(name), [](std::string_view part) {
    return std::ranges::all_of(part, is_digit) || (is_common_word(part) && !is_listed_name(part));
  });
}

void record_noun_usage(std::string_view text, HomeEvidenceMap& evidence_by_name) {
  for (const std::string_view article : {" the ", " your ", "The "}) {
    for (std::size_t position = 0; (position = text.find(article, position)) != std::string_view::npos;) {
      const std::string_view remaining = text.substr(position += article.size());
      const std::string_view word = read_word(remaining);
      const auto entry = evidence_by_name.find(word);
      if (entry == evidence_by_name.end() || is_capitalized(word) || is_listed_name(word)) continue;
      const std::string_view next_word = read_word(trim(remaining.substr(word.size(), 16)));
      if (is_one_of(next_word, {"page", "screen", "view", "tab", "route", "endpoint", "component", "module",
                                "section", "feature", "panel", "service"}))
        entry->second.is_used_as_noun = true;
    }
  }
}

HomeEvidenceMap collect_home_evidence(const AgentRun& run) {
  HomeEvidenceMap evidence_by_name;
  bool is_working_directory = false;
  Rewriter finder(get_rule().home_patterns, run.session.runtime);
  finder.set_id_filter([&](std::string_view text, std::size_t position, std::size_t size) {
    const std::string_view path = text.substr(position, size);
    const std::size_t name_end = position + path.find_last_not_of("/\\") + 1;
    HomeEvidence& evidence = evidence_by_name[std::string(get_home_name(path))];
    evidence.is_own |= is_working_directory;
    evidence.is_certain |= is_working_directory || starts_with_home_entry(text.substr(name_end));
    evidence.is_route |= ends_with_route_prefix(text.substr(0, position));
    return true;
  });
  std::string unused_output;
  std::string_view directory;
  for (const Step& step : run.steps) {
    is_working_directory = false;
    finder.rewrite(step.row.text, step, unused_output);
    is_working_directory = true;
    if (std::exchange(directory, step.directory) != directory) finder.rewrite(directory, step, unused_output);
  }
  if (std::ranges::any_of(evidence_by_name, [](const auto& entry) { return !entry.second.is_certain; })) {
    for (const Step& step : run.steps) record_noun_usage(step.row.text, evidence_by_name);
  }
  return evidence_by_name;
}

}  // namespace

HomeFinder::HomeFinder(const AgentRun& run)
    : own_names_{get_env("USER"), get_env("LOGNAME"),
                 std::string(get_home_name(find_home_directory(run.project)))} {
  for (const auto& [name, evidence] : collect_home_evidence(run)) {
    if (evidence.is_own) own_names_.insert(name);
    const bool is_word = has_only_common_words(name) ||
                         ((evidence.is_route || evidence.is_used_as_noun) && !is_listed_name(name));
    const bool is_home = evidence.is_certain || !is_word || (is_generic_name(name) && !evidence.is_route);
    if (own_names_.contains(name) || (is_home && !is_file_name(name))) {
      user_names_.insert(name);
    } else {
      non_home_names_.insert(name);
      if (!is_file_name(name) && !has_only_common_words(name)) uncertain_names_.insert(name);
    }
  }
  own_names_.erase("");
  user_names_.insert_range(own_names_);
}

bool HomeFinder::is_home_directory(std::string_view text, std::size_t position, std::size_t size) const {
  return !non_home_names_.contains(get_home_name(text.substr(position, size)));
}

}  // namespace tl::transcript
