#include "ingest/coverage.hpp"

namespace tl::ingest {

SourceStatus get_source_status(const std::optional<storage::Cursor>& cursor, const FileStatus& status) {
  if (!cursor || !cursor->matches_status(status)) return SourceStatus::stale;
  return cursor->state == storage::Cursor::State::history ? SourceStatus::history : SourceStatus::up_to_date;
}

SourceCoverage compute_coverage(const storage::CursorStore& cursors,
                                std::span<const adapters::Source> sources) {
  SourceCoverage coverage;
  for (const adapters::Source& source : sources) {
    const SourceStatus source_status = get_source_status(cursors.find(source.path), source.status);
    coverage.history_count += source_status == SourceStatus::history ? 1 : 0;
    coverage.stale_count += source_status == SourceStatus::stale ? 1 : 0;
  }
  return coverage;
}

}  // namespace tl::ingest
