#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/session_attributes.hpp"
#include "query/session.hpp"

namespace tl::query {

struct Conversation {
  SessionRef session;
  /// Excludes inherited events and hook decisions.
  model::SessionAttributesBuilder attributes;

  /// All events in display order. The main thread is ordered by `seq` and includes a fork's inherited history
  /// (`EventRow::is_inherited`). Each sub-agent thread is contiguous and inserted at its start time
  /// (`EventRow::is_from_sub_agent`). Hook decisions are inserted by timestamp (`EventRow::is_hook`).
  std::vector<model::EventRow> rows;
};

/// Resolves `id_or_prefix` like `resolve_session`, with the same exceptions. If `types` is not empty, returns
/// only rows of those event types, which is several times faster for a long session.
Conversation load_conversation(const IndexSnapshot& snapshot, std::string_view id_or_prefix,
                               std::string_view runtime = {}, std::span<const std::string> types = {});

/// Appends a newly stored `row` to `conversation`, which must have been loaded with all event types. Returns
/// false without modifying it unless `row` unambiguously sorts last; the caller must then reload it.
bool try_append_row(Conversation& conversation, model::EventRow&& row);

}  // namespace tl::query
