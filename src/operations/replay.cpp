#include "operations/replay.hpp"

#include "adapters/hooks/hook_segment.hpp"
#include "adapters/hooks/hooks.hpp"
#include "base/path.hpp"
#include "ingest/pipeline.hpp"

namespace tl::operations {

adapters::SourceListing list_sources_and_segments(const adapters::SourceLocator& sources,
                                                  std::string_view runtime) {
  adapters::SourceListing listing = sources.list_sources(runtime);
  if (!is_one_of(runtime, {"", adapters::kHooks.runtime})) return listing;
  try {
    for (std::string& path : adapters::list_segments(adapters::get_ready_directory(sources.get_home()))) {
      const FileStatus status = try_get_file_status(path).value_or(FileStatus{});
      listing.sources.push_back({&adapters::kHooks, std::move(path), status});
    }
  } catch (const IoError&) {  // NOLINT(bugprone-empty-catch)
    // The directory is also a source root, so `listing.errors` already contains this error.
  }
  return listing;
}

bool is_segment(const adapters::Source& source) {
  return source.adapter == &adapters::kHooks && !adapters::is_hook_log(source.path);
}

std::string get_source_partition_name(const adapters::Source& source, std::string_view session) {
  return is_segment(source) ? std::string(get_file_stem(source.path))
                            : ingest::get_session_partition_name(source, session);
}

void replay_source(const adapters::Source& source, adapters::ReaderWorkspace& workspace,
                   const std::function<bool(const model::EventBatch&)>& visit,
                   std::vector<Millis>* record_times) {
  if (!is_segment(source)) return ingest::replay_transcript(source, workspace, visit, {record_times});
  model::EventBatch batch;
  const adapters::HookSegment segment(source.path, workspace.parser);
  for (std::size_t sequence = 0; sequence < segment.get_event_count(); ++sequence) {
    if (!segment.get_event_time(sequence)) continue;
    batch.clear();
    segment.emit_event(sequence, workspace.parser, batch);
    batch.events.back().line = sequence + 2;  // Line 1 is the segment header.
    if (!visit(batch)) return;
  }
}

}  // namespace tl::operations
