#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "adapters/source_locator.hpp"
#include "model/event_row.hpp"
#include "storage/layout.hpp"

namespace tl::operations {

/// The current location of a stored event in the clients' source files.
struct EventTrace {
  enum class State {
    found,
    copy,            ///< Found only as copied history in the source of another session.
    derived,         ///< Synthesized by ingest from the record at this location.
    removed,         ///< The source exists but no longer contains the event.
    source_missing,  ///< No source of the event's session exists.
  };

  model::EventRow row;
  State state = State::source_missing;
  std::string source_path;
  /// Empty if the source is not line-based. For a compressed source, both refer to the decompressed text.
  std::optional<std::uint64_t> line, offset;
};

/// Locates the event whose id starts with `id_prefix`. Throws `Error` unless exactly one event matches.
EventTrace trace_event(const storage::Layout& layout, const adapters::SourceLocator& sources,
                       std::string_view id_prefix);

}  // namespace tl::operations
