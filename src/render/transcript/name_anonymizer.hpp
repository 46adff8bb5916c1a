#pragma once

#include <set>
#include <string>
#include <string_view>

#include "render/transcript/attributions.hpp"
#include "render/transcript/home_finder.hpp"
#include "render/transcript/rewriter.hpp"
#include "render/transcript/term_replacer.hpp"

namespace tl::transcript {

/// Replaces the home directories and the names of users, people and hosts in a run with placeholders.
class NameAnonymizer {
 public:
  /// Collects the names from all of `run`, because omitted tool output can identify a name that also occurs
  /// in public text.
  explicit NameAnonymizer(const AgentRun& run);
  NameAnonymizer(const NameAnonymizer&) = delete;
  NameAnonymizer& operator=(const NameAnonymizer&) = delete;

  void replace_names(std::string& text);

  /// Returns the names, in lower case, that are not always replaced because they may be words.
  [[nodiscard]] const std::set<std::string>& get_ambiguous_names() const { return ambiguous_names_; }

 private:
  void add_login(std::string_view login, std::string_view placeholder_name);
  void add_full_name(const FullName& name);

  const HomeFinder home_finder_;
  Rewriter home_rewriter_;
  TermReplacer name_replacer_;
  std::set<std::string> ambiguous_names_;
  std::string output_buffer_;
};

}  // namespace tl::transcript
