#include "render/transcript/redactor.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace tl::transcript {
namespace {

bool is_single_placeholder(std::string_view text) {
  return text.starts_with("⟨") && text.ends_with("⟩") && text.rfind("⟨") == 0;
}

void add_redaction_spellings(TermReplacer& replacer, std::string_view text) {
  constexpr std::string_view kPlaceholderName = "redacted";
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) words.emplace_back(word);
  replacer.add_joined_terms(words, kPlaceholderName, TermReplacer::Scope::anywhere);
  // Tool arguments can contain JSON within JSON.
  const std::string quoted_text = json::quote_string(text);
  replacer.add_term(quoted_text.substr(1, quoted_text.size() - 2), kPlaceholderName,
                    TermReplacer::Scope::anywhere);
}

}  // namespace

Redactor::Redactor(std::span<const std::string> texts, const std::function<void(std::string&)>& anonymize) {
  for (const std::string& untrimmed_text : texts) {
    const std::string text = to_valid_utf8(trim(untrimmed_text));
    if (text.empty()) throw Error("the text to redact is blank");
    if (std::ranges::contains(redactions_, text, &Redaction::text)) continue;
    Redaction& redaction = redactions_.emplace_back(text);
    add_redaction_spellings(redaction.replacer, text);
    std::string anonymized_text = text;
    anonymize(anonymized_text);
    if (is_single_placeholder(anonymized_text)) {
      redaction.has_matched = true;
    } else {
      add_redaction_spellings(redaction.replacer, anonymized_text);
    }
  }
  std::ranges::sort(redactions_, std::greater(), [](const Redaction& redaction) {
    return std::pair(redaction.text.size(), std::string_view(redaction.text));
  });
}

void Redactor::redact_text(std::string& text) {
  for (Redaction& redaction : redactions_)
    redaction.has_matched |= redaction.replacer.replace_terms(text) > 0;
}

std::vector<std::string> Redactor::list_unmatched_texts() const {
  std::vector<std::string> texts;
  for (const Redaction& redaction : redactions_) {
    if (!redaction.has_matched) texts.push_back(redaction.text);
  }
  return texts;
}

}  // namespace tl::transcript
