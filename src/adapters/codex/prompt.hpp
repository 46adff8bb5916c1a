#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace tl::adapters::codex {

/// A user message, split into the typed text and the injected context.
struct Prompt {
  std::string text;
  std::vector<std::string_view> contexts;  ///< Views into the record.
};

/// `message` is a `user_message` event, a `UserMessage` item or a response item with the role `user`.
Prompt parse_prompt(json::Value message);

/// A shell command that the user ran with `!`.
struct ShellCommand {
  std::string text;  ///< The command, and its output on the following lines.
  bool has_failed = false;
};

std::optional<ShellCommand> parse_shell_command(std::string_view text);

}  // namespace tl::adapters::codex
