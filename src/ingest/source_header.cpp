#include "ingest/source_header.hpp"

#include "base/error.hpp"
#include "ingest/source_state.hpp"

namespace tl::ingest {

SourceHeader read_source_header(const adapters::Source& source, adapters::ReaderWorkspace& workspace,
                                model::EventBatch& batch) try {
  constexpr int kMaxChunkCount = 256;
  SourceState state(source);
  adapters::Emitter& emitter = state.emitter;
  state.reader->begin_pass({.is_idle = true, .chunk_bytes = 1024});
  batch.clear();
  emitter.set_output_batch(batch, 0);
  for (int chunk_index = 0; chunk_index < kMaxChunkCount && !emitter.get_first_time(); ++chunk_index) {
    if (!state.reader->read_chunk(workspace, emitter)) break;
  }
  emitter.finish();
  SourceHeader header{.session = emitter.session,
                      .stem = emitter.file_stem,
                      .is_sidechain = emitter.is_sidechain,
                      .is_fork = emitter.is_fork,
                      .first_time = emitter.get_first_time().value_or(kMaxTime)};
  for (const model::Event& event : batch.events) {
    if (header.spawning_session.empty()) header.spawning_session = get_spawning_session(event, batch);
  }
  return header;
} catch (const Error&) {
  return {};
} catch (const std::bad_alloc&) {
  return {};
}

std::optional<FirstEvent> read_first_event(const adapters::Source& source,
                                           adapters::ReaderWorkspace& workspace,
                                           model::EventBatch& batch) try {
  constexpr int kMaxChunkCount = 64;
  SourceState state(source);
  state.reader->begin_pass({.is_idle = true, .chunk_bytes = 16 << 10});
  bool has_more = true;
  for (int chunk_index = 0; chunk_index < kMaxChunkCount && has_more; ++chunk_index) {
    batch.clear();
    state.emitter.set_output_batch(batch, 0);
    has_more = state.reader->read_chunk(workspace, state.emitter);
    if (!has_more) state.emitter.finish();
    for (const model::Event& event : batch.events) {
      if (event.type != model::Type::meta) return FirstEvent{event.id, event.time};
    }
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace tl::ingest
