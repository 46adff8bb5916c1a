#include "mask/rules.hpp"

#include "mask/arguments.hpp"
#include "mask/assignments.hpp"
#include "mask/chars.hpp"
#include "mask/commands.hpp"
#include "mask/key_blocks.hpp"
#include "mask/languages/language_rules.hpp"
#include "mask/providers.hpp"
#include "mask/scan.hpp"
#include "mask/shell/stored_secrets.hpp"
#include "mask/token_patterns.hpp"
#include "mask/urls.hpp"

namespace tl::mask {
namespace {

/// Dispatches each candidate to its rule. A rule that scans ahead returns the end of its range, and
/// candidates before that end are skipped for that rule.
class RuleDispatcher final : public CandidateVisitor {
 public:
  RuleDispatcher(std::string_view text, std::string_view field_name, SecretFindings& findings,
                 std::vector<std::size_t>& run_ends)
      : text_(text), field_name_(field_name), findings_(findings), run_ends_(run_ends) {}

  void visit_run(std::size_t end) override {
    run_ends_.push_back(end);
    if (end > pattern_scan_end_) pattern_scan_end_ = find_token_patterns(text_, end, field_name_, findings_);
  }

  void visit_keyword(std::size_t end, const Keyword& keyword) override {
    language_rules_.match_keyword(end, keyword);
    if (keyword.category == KeywordCategory::positional_arguments ||
        keyword.category == KeywordCategory::password)
      find_password_argument(text_, end, findings_);
    if (keyword.category == KeywordCategory::positional_arguments) return;
    if (get_char(text_, end) == '$') find_braintree_token(text_, end, findings_);
    if (keyword.word == "key" && end > private_key_scan_end_)
      private_key_scan_end_ = find_private_key(text_, end, findings_);
    if (shell::can_name_secret_consumer(text_, end, keyword)) scan_stored_secrets(end - 1);
    if (end > value_scan_end_) value_scan_end_ = find_named_value(text_, end, keyword, findings_);
  }

  void visit_anchor(std::size_t position) override {
    switch (text_[position]) {
      case '/':
        if (position > url_scan_end_) url_scan_end_ = find_url_secrets(text_, position + 1, findings_);
        break;
      case ' ': language_rules_.match_spaced_slash(position - 1); break;
      case '@': find_address_password(text_, position, findings_); break;
      case ':': find_pgpass_password(text_, position, findings_); break;
      case '0': find_encoded_url_password(text_, position - 2, findings_); break;
      default:
        if (is_candidate_secret_flag(text_, position)) scan_command_line(position);
        if (shell::is_secret_consumer_flag(text_, position)) scan_stored_secrets(position);
    }
  }

  void visit_name_range(std::size_t begin, std::size_t end) override {
    language_rules_.match_name_range(begin, end);
    if (const auto position = shell::find_piped_secret_consumer(text_, begin, end))
      scan_stored_secrets(*position);
  }

 private:
  void scan_command_line(std::size_t position) {
    command_scan_end_ = find_command_secrets(text_, position, command_scan_end_, findings_);
  }

  void scan_stored_secrets(std::size_t position) {
    if (position >= stored_secret_scan_end_)
      stored_secret_scan_end_ = shell::find_stored_secrets(text_, position, findings_);
  }

  std::string_view text_;
  std::string_view field_name_;
  SecretFindings& findings_;
  std::vector<std::size_t>& run_ends_;
  LanguageRules language_rules_{text_, findings_};
  std::size_t pattern_scan_end_ = 0;
  std::size_t private_key_scan_end_ = 0;
  std::size_t value_scan_end_ = 0;
  std::size_t url_scan_end_ = 0;
  std::size_t command_scan_end_ = 0;
  std::size_t stored_secret_scan_end_ = 0;
};

}  // namespace

void apply_built_in_rules(std::string_view text, std::string_view field_name, SecretFindings& findings,
                          std::vector<std::size_t>& run_ends) {
  run_ends.clear();
  RuleDispatcher dispatcher(text, field_name, findings, run_ends);
  scan_candidates(text, dispatcher);
  if (!field_name.empty()) find_field_value(text, field_name, findings);
}

}  // namespace tl::mask
