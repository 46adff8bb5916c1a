#pragma once

#include <functional>
#include <memory>

#include "adapters/source_locator.hpp"
#include "ingest/deduplicator.hpp"
#include "ingest/secrets/context_tracker.hpp"

namespace tl::ingest {

/// The in-memory parser and deduplication state of a source. Rereading the source reconstructs it.
struct SourceState {
  explicit SourceState(const adapters::Source& source)
      : emitter(source.adapter->runtime, source.path),
        reader(source.adapter->open_reader(source.path, emitter)) {}

  adapters::Emitter emitter;
  std::unique_ptr<adapters::SourceReader> reader;
  ContextTracker context_tracker;
  DeduplicationState deduplication_state;
};

/// A source to read, with its cached state.
struct IngestTask {
  adapters::Source source;
  /// Null to read from the beginning.
  std::shared_ptr<SourceState> state;
};

struct ReplayOptions {
  std::vector<Millis>* record_times = nullptr;  ///< If not null, receives the timestamps of the records.
  std::string_view only_session;                ///< See `adapters::PassOptions`.
};

/// Passes the unmasked events of `source` to `visit` in batches, until it returns false. Throws `Error`.
void replay_transcript(const adapters::Source& source, adapters::ReaderWorkspace& workspace,
                       const std::function<bool(const model::EventBatch&)>& visit,
                       const ReplayOptions& options);

}  // namespace tl::ingest
