#pragma once

#include <string_view>

#include "mask/findings.hpp"

namespace tl::mask {

// These rules find the secrets that only the call identifies. The result is decoded text (escapes.hpp) in any
// client's format. They find nothing in a result that contains a marker, which makes them idempotent.

/// Finds what the shell `command` prints of a secret's variable, field or file, obtains from a secret
/// manager, or generates.
void find_command_output_secrets(std::string_view command, std::string_view output, SecretFindings& findings);

/// Finds the value in `content` if `path` names a file that holds one secret.
void find_file_content_secrets(std::string_view path, std::string_view content, SecretFindings& findings);

/// `call` is a tool's name, a space and its arguments. Finds secrets if the tool runs a command, reads a
/// file, or has a name such as `get_secret`.
void find_tool_output_secrets(std::string_view call, std::string_view output, SecretFindings& findings);

}  // namespace tl::mask
