#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "integrations/tama/event_encoder.hpp"
#include "storage/writer.hpp"

// Tama is an optional hook runner. It writes its decisions to immutable files called segments; see
// docs/hooks.md.
namespace tl::tama {

struct SegmentOptions {
  std::string ready_directory;
  /// Tama may delete a segment once it is acknowledged.
  bool should_acknowledge = true;
  /// An incomplete segment that was modified within this time is retried later instead of reported.
  Millis incomplete_timeout_ms = 0;
  const std::atomic<bool>* stop_flag = nullptr;
};

struct CommitReport {
  std::uint64_t committed_count = 0;
  std::uint64_t unchanged_count = 0;
  std::vector<std::string> warnings;  ///< Not masked.
  std::vector<std::string> retry_paths;
  std::vector<std::string> failed_paths;
};

/// Returns the existing segment files in `ready_directory` among `changed_paths`, sorted.
std::vector<std::string> select_segment_paths(std::span<const std::string> changed_paths,
                                              const std::string& ready_directory);

/// Performs the remaining commit steps for each segment in `paths`: write its outputs, save its record in the
/// cursors, and acknowledge it. Each step is durable before the next starts. Requires the lease.
///
/// An invalid or conflicting segment is reported and does not block the others. A failure to write
/// to the lake throws.
CommitReport commit_segments(std::span<const std::string> paths, storage::Writer& writer,
                             EventEncoder& encoder, const SegmentOptions& options);

/// Returns an error message for each segment in `ready_directory` that cannot be committed. Modifies no
/// files.
std::vector<std::string> find_segment_problems(const std::string& ready_directory,
                                               const storage::CursorStore* cursors);

}  // namespace tl::tama
