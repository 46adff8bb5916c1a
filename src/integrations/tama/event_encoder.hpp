#pragma once

#include <string_view>

#include "model/event.hpp"

namespace tl::tama {

/// Turns the events of segments into partition lines. The ingest pipeline implements it, so that segments get
/// the same exclusions, deduplication and masking as other sources.
class EventEncoder {
 public:
  virtual ~EventEncoder() = default;

  /// Returns the lines for those events of `batch` that the lake lacks and does not exclude, and records them
  /// in the catalog. The result is valid until the next call.
  virtual std::string_view encode_missing_events(model::EventBatch& batch) = 0;
};

}  // namespace tl::tama
