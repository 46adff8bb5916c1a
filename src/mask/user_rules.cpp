#include "mask/user_rules.hpp"

#include <string.h>

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/escapes.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kUserSecretRule{MarkerClass::token, "user-secret", RulePriority::user};
constexpr MaskRule kUserPatternRule{MarkerClass::token, "user-pattern", RulePriority::user};

/// Returns each of `literals` verbatim, with escapes decoded, percent-encoded and form-encoded.
std::vector<std::string> expand_encodings(const std::vector<std::string>& literals) {
  std::vector<std::string> variants;
  std::string decoded;
  std::string normalized_text;
  for (const std::string& literal : literals) {
    if (literal.empty()) continue;
    variants.push_back(literal);
    replace_sentinels(decode_escapes(literal, decoded), normalized_text);
    if (normalized_text != literal && !normalized_text.empty()) variants.push_back(normalized_text);
    const std::string encoded = percent_encode(literal);
    if (encoded != literal) variants.push_back(encoded);
    if (literal.contains(' ')) variants.push_back(replace_all(encoded, "%20", "+"));
  }
  return variants;
}

}  // namespace

UserRules::UserRules(const MaskingConfig& config)
    : secrets_(expand_encodings(config.secrets)),
      patterns_(config.patterns.begin(), config.patterns.end()),
      allowlist_(expand_encodings(config.allowlist)) {}

void UserRules::find_matches(std::string_view text, SecretFindings& findings) {
  const std::string_view normalized_text = replace_sentinels(text, normalized_buffer_);
  for (const std::string& secret : secrets_) {
    std::size_t search_position = 0;
    while (const void* match_pointer =
               ::memmem(normalized_text.data() + search_position, normalized_text.size() - search_position,
                        secret.data(), secret.size())) {
      const auto begin =
          static_cast<std::size_t>(static_cast<const char*>(match_pointer) - normalized_text.data());
      search_position = begin + secret.size();
      findings.push_back({begin, search_position, kUserSecretRule});
    }
  }
  for (const regex::Regex& pattern : patterns_) {
    std::size_t search_position = 0;
    while (const auto match = pattern.find(normalized_text, search_position)) {
      const auto begin = static_cast<std::size_t>(match->group.data() - normalized_text.data());
      if (!match->group.empty()) findings.push_back({begin, begin + match->group.size(), kUserPatternRule});
      search_position =
          match->text.data() - normalized_text.data() + std::max<std::size_t>(1, match->text.size());
    }
  }
}

void UserRules::remove_allowlisted(std::string_view text, SecretFindings& findings) const {
  std::erase_if(findings, [&](const SecretFinding& finding) {
    return finding.rule.kind != kUserSecretRule.kind &&
           std::ranges::any_of(allowlist_, [&](const std::string& allowed_text) {
             const std::size_t window_begin = finding.end - std::min(finding.end, allowed_text.size());
             return slice(text, window_begin, finding.begin + allowed_text.size()).contains(allowed_text);
           });
  });
}

bool UserRules::matches_name(std::string_view name) const {
  return std::ranges::any_of(secrets_, [&](const std::string& secret) { return name.contains(secret); }) ||
         std::ranges::any_of(patterns_, [&](const regex::Regex& pattern) { return pattern.has_match(name); });
}

}  // namespace tl::mask
