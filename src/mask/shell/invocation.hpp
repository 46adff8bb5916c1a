#pragma once

#include <span>
#include <string>
#include <string_view>

#include "mask/words.hpp"

namespace tl::mask::shell {

// Identifies the program that a simple command runs.

using CommandWords = std::span<const std::string>;

inline constexpr WordSet kShells("sh bash zsh dash ash ksh fish su pwsh powershell cmd eval");
inline constexpr WordSet kInterpreters("python py node nodejs bun deno tsx ruby perl php elixir rails");
inline constexpr WordSet kSqlClients("psql mysql mariadb sqlite sqlite3 duckdb sqlcmd");
inline constexpr WordSet kPrinters("echo printf print printenv Write-Output Write-Host");
inline constexpr WordSet kSilentPrograms(
    "cd pushd popd set unset source . test [ [[ true false : fi done esac for case mkdir touch chmod chown "
    "cp mv rm ln sleep umask read exit trap pbcopy xclip xsel wl-copy clip");
inline constexpr WordSet kOneLinePrograms(
    "pwd whoami hostname date uname id wc which basename dirname realpath uuidgen mktemp");
/// Programs whose arguments can mention a secret, but that do not print one.
inline constexpr WordSet kListingPrograms(
    "git ls ll tree find fd stat file du diff cmp man tar zip unzip rsync scp pytest jest vitest tsc eslint "
    "ps pgrep lsof");

/// Returns `word` without its directory, `.exe` or a Python version.
std::string_view get_program_name(std::string_view word);

/// Matches `NAME=value`.
bool is_assignment(std::string_view word);

/// Returns the command that `sudo`, `ssh`, `docker exec`, `uv run` or the like runs, or an empty span.
CommandWords find_wrapped_command(CommandWords words);

}  // namespace tl::mask::shell
