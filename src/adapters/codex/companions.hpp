#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/emitter.hpp"
#include "base/time.hpp"

// Files in CODEX_HOME that describe many threads. Each is parsed once for all rollouts, and again when it
// changes. The functions are thread-safe, and throw `Error` if the file exists but is unreadable.
namespace tl::adapters::codex {

inline constexpr std::string_view kSessionIndexName = "session_index.jsonl";

struct ThreadName {
  std::string text;
  std::optional<Millis> time;
};

/// `recent` lets a lookup reuse a file status up to 50 ms old; `current` always checks the file.
enum class Freshness : std::uint8_t { current, recent };

/// Returns the thread id in the file name of `rollout_path`, or an empty string.
std::string_view parse_thread_id(std::string_view rollout_path);

/// Returns the names recorded in the session index for the rollout's thread, oldest first.
std::vector<ThreadName> find_thread_names(std::string_view rollout_path, Freshness freshness);

/// Returns the newest rollout of the last thread listed in the session index at `index_path`, or an empty
/// string.
std::string find_last_named_rollout(std::string_view index_path);

/// Returns the Claude Code session that Codex's import ledger records as the source of `thread_id`, if any.
std::optional<ParentSession> find_import_source(std::string_view rollout_path, std::string_view thread_id);

}  // namespace tl::adapters::codex
