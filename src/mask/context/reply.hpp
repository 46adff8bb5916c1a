#pragma once

#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

// In each function the first parameter is raw text, and the second is the decoded text that `findings` index.

/// Finds the secret in `reply` if `question`, the end of the preceding message, asks for one.
void find_reply_secrets(std::string_view question, std::string_view reply, SecretFindings& findings);

/// Finds the secrets in the `output` of a tool that asks the user questions. `call` is the tool's name, a
/// space and its JSON arguments.
void find_answer_tool_secrets(std::string_view call, std::string_view output, SecretFindings& findings);

/// Finds the input in the JSON `arguments` of a call that writes to a terminal, if the terminal's last
/// output, `prompt`, asks for a secret.
void find_terminal_input_secrets(std::string_view prompt, std::string_view arguments,
                                 SecretFindings& findings);

}  // namespace tl::mask
