#pragma once

#include <optional>
#include <string>

#include "adapters/source_locator.hpp"

namespace tl::ingest {

/// The attributes of a source that its first records determine.
struct SourceHeader {
  std::string session;
  std::string spawning_session;  ///< The parent, for a sub-agent that has its own session.
  std::string stem;
  bool is_sidechain = false;
  bool is_fork = false;
  Millis first_time = kMaxTime;
};

/// Returns a default header if `source` is unreadable; the pipeline's read reports that error. `batch` is a
/// scratch buffer.
SourceHeader read_source_header(const adapters::Source& source, adapters::ReaderWorkspace& workspace,
                                model::EventBatch& batch);

struct FirstEvent {
  Key id;
  Millis time = 0;
};

/// Returns the first event of `source` that is not `meta`, which a fork can share with its parent. Returns
/// nothing if `source` is unreadable, or has no such event near its start.
std::optional<FirstEvent> read_first_event(const adapters::Source& source,
                                           adapters::ReaderWorkspace& workspace, model::EventBatch& batch);

}  // namespace tl::ingest
