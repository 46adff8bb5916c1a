#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "adapters/emitter.hpp"

namespace tl::adapters::kimi {

/// Emits events for the messages that `kimi import-sessions` copied from Claude Code or Codex.
class ImportParser {
 public:
  /// `custom` is the `custom` member of the session's `state.json`.
  explicit ImportParser(json::Value custom);

  void on_message(json::Value message, Emitter& out);

 private:
  void on_transcript(std::string_view text, Emitter& out);
  void emit_text(std::string_view role, std::string_view text, Emitter& out);

  std::optional<ParentSession> parent_session_;  // Empty if `state.json` has no source session id.
  std::int64_t prompt_count_ = 0;
  std::uint64_t message_count_ = 0;
};

}  // namespace tl::adapters::kimi
