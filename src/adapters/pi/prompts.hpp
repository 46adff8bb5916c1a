#pragma once

#include <string_view>

#include "adapters/common/record_emitter.hpp"

// Recovers the typed prompt from messages that pi and omp have expanded.
namespace tl::adapters::pi {

/// Emits the text of a user message. An expanded skill and attached files are injected context.
void emit_prompt_or_skill(std::string_view text, RecordEmitter& record_emitter);

/// Emits a skill command or a guest's prompt, which omp stores as custom messages. Returns false if `message`
/// is neither.
bool emit_custom_prompt(json::Value message, std::string_view text, RecordEmitter& record_emitter);

}  // namespace tl::adapters::pi
