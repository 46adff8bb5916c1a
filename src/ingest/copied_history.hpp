#pragma once

#include <cstdint>
#include <string_view>

#include "base/key_map.hpp"
#include "model/event.hpp"

// A fork or an import can copy history without its event ids. If the original is not in the lake, the copy is
// stored under ids derived from its content, which later identify the original or another copy as a
// duplicate.
namespace tl::ingest {

/// The `original_*` extra fields of a copied event; see `adapters::ParentSession`.
struct CopyOrigin {
  std::string_view runtime;
  std::string_view session;
  std::uint64_t prompt_count = 0;

  static CopyOrigin read(const model::Event& event, const model::EventBatch& batch);
};

/// Derives the content ids of one source's events.
class ContentIdGenerator {
 public:
  /// `runtime` and `session` identify the original. Identical events get distinct ids, based on call order.
  Key derive_id(std::string_view runtime, std::string_view session, const model::Event& event);

 private:
  KeyMap<std::uint32_t> occurrence_counts_;
};

/// Sets `event.id` to `id`. Also replaces `event.usage_key` if it equals the previous id.
void replace_event_id(model::Event& event, Key id, model::EventBatch& batch);

}  // namespace tl::ingest
