#include "adapters/claude/user_text.hpp"

#include "adapters/common/content.hpp"
#include "base/text.hpp"

namespace tl::adapters::claude {
namespace {

using Handler = SlashCommand::Handler;

// The built-in commands that a skill cannot override.
bool is_reserved_command(std::string_view name) {
  return is_one_of(name, {"clear", "compact", "exit", "model"});
}

bool is_client_command(std::string_view name) {
  return is_reserved_command(name) || is_one_of(name, {"add-dir",
                                                       "advisor",
                                                       "agents",
                                                       "bashes",
                                                       "branch",
                                                       "bug",
                                                       "cd",
                                                       "chrome",
                                                       "color",
                                                       "config",
                                                       "context",
                                                       "copy",
                                                       "cost",
                                                       "diff",
                                                       "effort",
                                                       "export",
                                                       "extra-usage",
                                                       "fast",
                                                       "feedback",
                                                       "goal",
                                                       "help",
                                                       "hooks",
                                                       "ide",
                                                       "keybindings",
                                                       "login",
                                                       "logout",
                                                       "mcp",
                                                       "memory",
                                                       "output-style",
                                                       "permissions",
                                                       "plan",
                                                       "plugin",
                                                       "plugins",
                                                       "quit",
                                                       "release-notes",
                                                       "reload-plugins",
                                                       "remote-control",
                                                       "rename",
                                                       "resume",
                                                       "rewind",
                                                       "sandbox",
                                                       "skills",
                                                       "stats",
                                                       "status",
                                                       "tasks",
                                                       "terminal-setup",
                                                       "theme",
                                                       "todos",
                                                       "upgrade",
                                                       "usage",
                                                       "vim"});
}

bool should_start_model_turn(std::string_view name, std::string_view arguments) {
  return is_one_of(name, {"goal", "plan"}) &&
         !is_one_of(arguments, {"", "cancel", "clear", "none", "off", "open", "reset", "stop"});
}

std::optional<SlashCommand> parse_tagged_command(std::string_view text, bool follows_caveat) {
  std::string_view name = trim(get_element_text(text, "command-name"));
  if (name.starts_with('/')) name.remove_prefix(1);
  if (name.empty()) return std::nullopt;
  // The arguments can contain the closing tag, so search for its last occurrence.
  constexpr std::string_view kArgumentsTag = "<command-args>";
  std::string_view arguments;
  if (const std::size_t tag_offset = text.find(kArgumentsTag); tag_offset != std::string_view::npos) {
    arguments = text.substr(tag_offset + kArgumentsTag.size());
    arguments = trim(arguments.substr(0, arguments.rfind("</command-args>")));
  }
  // The template of a client command puts the name first and indents the other tags. A skill's does neither.
  const bool is_handled_by_client =
      text.starts_with("<command-name>")
          ? follows_caveat || is_client_command(name) || text.contains("</command-name>\n  ")
          : is_reserved_command(name);
  const Handler handler = !is_handled_by_client                      ? Handler::model
                          : should_start_model_turn(name, arguments) ? Handler::client_then_model
                                                                     : Handler::client;
  return SlashCommand{.typed_text = concat({"/", name, arguments.empty() ? "" : " ", arguments}),
                      .handler = handler,
                      .has_tags = true,
                      .may_be_custom = !follows_caveat && !is_reserved_command(name)};
}

}  // namespace

std::string_view get_injected_kind(std::string_view text) {
  text = trim(text);
  if (text.starts_with("[Request interrupted by user")) return "interrupted";
  const bool is_injected =
      starts_with_any(text, {"<command-", "<local-command-", "<bash-", "<ide_", "Unknown slash command: ",
                             "Unknown skill: ", "Another Claude session sent a message"}) ||
      is_one_of(get_leading_tag(text),
                {"task-notification", "system-reminder", "teammate-message", "agent-message",
                 "cross-session-message", "agent-notification", "background-task-input", "user-memory-input",
                 "user-prompt-submit-hook", "session-start-hook", "scheduled-task", "tick"});
  return is_injected ? "injected" : "";
}

bool is_command_caveat(std::string_view text) {
  return starts_with_any(text, {"<local-command-caveat>", "Caveat: The messages below"});
}

std::optional<SlashCommand> parse_slash_command(std::string_view text, bool follows_caveat) {
  text = trim(text);
  if (text.starts_with("<command-")) return parse_tagged_command(text, follows_caveat);
  if (!text.starts_with('/')) return std::nullopt;
  const std::string_view name = text.substr(0, text.find_first_of(" \t\r\n")).substr(1);
  if (name.empty() || name.contains('/')) return std::nullopt;
  const Handler handler = should_start_model_turn(name, trim(text.substr(name.size() + 1)))
                              ? Handler::client_then_model
                          : is_client_command(name) ? Handler::client
                                                    : Handler::model;
  return SlashCommand{.typed_text = std::string(text),
                      .handler = handler,
                      .has_tags = false,
                      .may_be_custom = !follows_caveat && !is_reserved_command(name)};
}

}  // namespace tl::adapters::claude
