#pragma once

#include <cstddef>
#include <string_view>

#include "mask/findings.hpp"
#include "mask/languages/questions.hpp"

namespace tl::mask::languages {

/// Finds the secrets in the answer that extends from `begin` to the end of `text`, if `question` asks for
/// one.
void find_answer_secrets(std::string_view question, std::string_view text, std::size_t begin,
                         SecretFindings& findings);

}  // namespace tl::mask::languages
