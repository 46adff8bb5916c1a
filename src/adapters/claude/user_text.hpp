#pragma once

#include <optional>
#include <string>
#include <string_view>

// Claude Code writes much that no person typed into `user` records.
namespace tl::adapters::claude {

/// The `meta` kind of `text` if the client or another agent wrote it, or else an empty string.
std::string_view get_injected_kind(std::string_view text);

/// Whether `text` is the note that the client writes before a command that it runs itself.
bool is_command_caveat(std::string_view text);

struct SlashCommand {
  enum class Handler {
    client,            ///< Such as `/compact`.
    model,             ///< A skill or a custom command.
    client_then_model  ///< Such as `/goal`: the client prints a confirmation, and the model then responds.
  };

  std::string typed_text;  ///< Such as `/review the cart`.
  Handler handler{};
  bool has_tags = false;
  bool may_be_custom = false;  ///< Nothing rules out that the person defined a command of this name.
};

/// The command that `text` records, in `<command-name>` tags or as typed. `follows_caveat` says whether the
/// previous record satisfies `is_command_caveat`.
std::optional<SlashCommand> parse_slash_command(std::string_view text, bool follows_caveat);

}  // namespace tl::adapters::claude
