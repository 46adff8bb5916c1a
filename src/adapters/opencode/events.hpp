#pragma once

#include "adapters/emitter.hpp"
#include "adapters/opencode/database_snapshot.hpp"

namespace tl::adapters::opencode {

/// `data` is the parsed `message.data`.
std::string_view get_message_type(const MessageRow& message, json::Value data);

/// Whether `message` is marked as final. Always false for a version 1 prompt, whose parts are inserted later.
bool is_complete(const MessageRow& message, json::Value data);

enum class EmissionScope {
  finished_parts,  ///< Stops at the first part that can still change.
  all_parts,
};

/// Emits the events of `message`, with ids derived from `id`. Part ids are stable, so a growing message can
/// be emitted repeatedly.
void emit_message(const MessageRow& message, Key id, json::Value data, EmissionScope scope,
                  json::Parser& parser, Emitter& out);

}  // namespace tl::adapters::opencode
