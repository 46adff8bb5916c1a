#include <absl/container/fixed_array.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/regex/engine.hpp"

namespace tl::regex {
namespace {

class Re2Engine final : public Engine {
 public:
  Re2Engine(std::string_view pattern, const RE2::Options& options) : regex_(pattern, options) {
    const auto& named_groups = regex_.NamedCapturingGroups();
    const auto secret_group = named_groups.find("secret");
    group_index_ = secret_group != named_groups.end() ? secret_group->second
                                                      : std::clamp(regex_.NumberOfCapturingGroups(), 0, 1);
  }

  [[nodiscard]] std::string_view get_error() const override { return regex_.error(); }

  bool find(std::string_view text, std::size_t start_offset, Match* match) const override {
    const int group_count = match == nullptr ? 0 : group_index_ + 1;
    absl::FixedArray<absl::string_view> groups(group_count);
    if (!regex_.Match(text, start_offset, text.size(), RE2::UNANCHORED, groups.data(), group_count))
      return false;
    if (match != nullptr)
      *match = {groups[0], groups[group_index_].data() == nullptr ? groups[0] : groups[group_index_]};
    return true;
  }

 private:
  RE2 regex_;
  int group_index_ = 0;
};

}  // namespace
}  // namespace tl::regex

tl::regex::Engine* tl_regex_compile(const char* pattern, std::size_t size, bool should_ignore_case) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_case_sensitive(!should_ignore_case);
  return new tl::regex::Re2Engine({pattern, size}, options);
}
