#include "ingest/source_state.hpp"

namespace tl::ingest {

void replay_transcript(const adapters::Source& source, adapters::ReaderWorkspace& workspace,
                       const std::function<bool(const model::EventBatch&)>& visit,
                       const ReplayOptions& options) {
  model::EventBatch batch;
  SourceState state(source);
  state.emitter.record_times = options.record_times;
  state.reader->begin_pass({.is_idle = true, .only_session = options.only_session});
  for (bool has_more = true; has_more; has_more = visit(batch) && has_more) {
    batch.clear();
    state.emitter.set_output_batch(batch, static_cast<Millis>(source.status.mtime_ms));
    has_more = state.reader->read_chunk(workspace, state.emitter);
    if (!has_more) state.emitter.finish();
    state.context_tracker.annotate_batch(source.adapter->runtime, batch, workspace.parser);
  }
}

}  // namespace tl::ingest
