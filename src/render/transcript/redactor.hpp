#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "render/transcript/term_replacer.hpp"

namespace tl::transcript {

/// Replaces the texts that the user named with `⟨redacted⟩`, in text that is already anonymized. Running
/// first would break up an address or a path, and the anonymizer would then miss the remainder.
class Redactor {
 public:
  /// Each text is also matched as `anonymize` transforms it. Throws `Error` if a text is blank.
  Redactor(std::span<const std::string> texts, const std::function<void(std::string&)>& anonymize);

  void redact_text(std::string& text);
  [[nodiscard]] std::vector<std::string> list_unmatched_texts() const;

 private:
  struct Redaction {
    std::string text;
    TermReplacer replacer;
    bool has_matched = false;
  };

  std::vector<Redaction> redactions_;  // Sorted longest first.
};

}  // namespace tl::transcript
