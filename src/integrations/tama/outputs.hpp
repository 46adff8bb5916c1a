#pragma once

#include <span>
#include <string>
#include <vector>

#include "integrations/tama/commit_record.hpp"
#include "integrations/tama/event_encoder.hpp"
#include "storage/writer.hpp"

namespace tl::tama {

/// The sequence numbers of a segment's timestamped events, grouped by date.
using SequencesByDate = std::map<std::string, std::vector<std::size_t>>;
SequencesByDate group_sequences_by_date(const adapters::HookSegment& segment);

/// Writes the events of segments to the lake, as one complete partition per segment and date. Requires the
/// lease.
///
/// An existing output is never overwritten: it is either complete from before a crash, or edited by `remask`
/// or `forget`.
class SegmentOutputs {
 public:
  SegmentOutputs(storage::Writer& writer, EventEncoder& encoder);

  /// For an uncommitted `segment`, throws `Error` if an output path exists and is not an output of `segment`.
  void require_no_conflict(const adapters::HookSegment& segment, const SequencesByDate& sequences_by_date,
                           const SegmentCommitRecord& record);
  /// Stages the missing output files for `sequences_by_date`, and updates `record.output_digests`. Returns
  /// whether it staged any.
  bool stage(const adapters::HookSegment& segment, const SequencesByDate& sequences_by_date,
             SegmentCommitRecord& record);
  /// Renames the staged files to their output paths. The writer's next checkpoint makes the renames durable.
  void publish();

 private:
  using Sequences = std::span<const std::size_t>;

  /// Stages the output for `path` and returns its SHA-256, or an empty string if no event in `sequences` is
  /// to be stored.
  std::string write_output(const adapters::HookSegment& segment, Sequences sequences,
                           const std::string& path);
  [[nodiscard]] std::string get_staging_directory() const {
    return writer_.get_layout().get_path("staging/hooks");
  }

  storage::Writer& writer_;
  EventEncoder& encoder_;
  json::Parser parser_;
  model::EventBatch batch_;
  std::vector<std::string> staged_paths_, destination_paths_;
};

}  // namespace tl::tama
