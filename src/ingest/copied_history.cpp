#include "ingest/copied_history.hpp"

#include "adapters/common/content.hpp"

namespace tl::ingest {

CopyOrigin CopyOrigin::read(const model::Event& event, const model::EventBatch& batch) {
  return {batch.find_extra(event, "original_runtime").text,
          batch.find_extra(event, "original_session_id").text,
          static_cast<std::uint64_t>(batch.find_extra(event, "original_prompt_count").number)};
}

Key ContentIdGenerator::derive_id(std::string_view runtime, std::string_view session,
                                  const model::Event& event) {
  const std::string_view type = model::get_type_name(event.type);
  // A sub-agent's copy of a prompt is a task.
  const std::string_view label = model::is_prompt_or_task(type, event.kind) ? "prompt"
                                 : event.type == model::Type::meta          ? event.kind
                                                                            : type;
  // Hash only the shape of the text: a hash of the text itself could be used to verify a guessed secret.
  Key content_key = Key::from_parts({runtime, session, "copy", label}, adapters::hash_text_shape(event.text));
  if (event.is_usage_only)
    content_key = content_key.derive(event.usage.get_tokens_in()).derive(event.usage.output);
  return content_key.derive(occurrence_counts_[content_key]++);
}

void replace_event_id(model::Event& event, Key id, model::EventBatch& batch) {
  if (Key::from_hex(event.usage_key) == event.id) event.usage_key = batch.copy_to_arena(id.to_hex());
  event.id = id;
}

}  // namespace tl::ingest
