#include "integrations/tama/outputs.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "model/stored_row.hpp"
#include "storage/partition_file.hpp"
#include "storage/recovery.hpp"

namespace tl::tama {
namespace {

using adapters::HookSegment;

constexpr std::size_t kMaxEventsPerBatch = 1024;

std::span<const std::size_t> take_sequence_batch(std::span<const std::size_t>& sequences) {
  const auto batch = sequences.first(std::min(sequences.size(), kMaxEventsPerBatch));
  sequences = sequences.subspan(batch.size());
  return batch;
}

// A legacy row has no source event id, so it is matched by sequence number and timestamp.
bool is_segment_row(const HookSegment& segment, const model::StoredRow& row) {
  const auto sequence = static_cast<std::size_t>(row.extra["sequence"].get_integer());
  if (sequence >= segment.get_event_count() ||
      row.fields["ts"].get_time() != segment.get_event_time(sequence))
    return false;
  return !row.is_legacy ? *row.id == segment.get_event_id(sequence) : row.extra["segment_id"].is_string();
}

}  // namespace

SequencesByDate group_sequences_by_date(const HookSegment& segment) {
  SequencesByDate sequences_by_date;
  for (std::size_t sequence = 0; sequence < segment.get_event_count(); ++sequence) {
    if (const auto time = segment.get_event_time(sequence)) {
      const std::string timestamp = format_iso_time(*time);
      sequences_by_date[timestamp.substr(0, timestamp.find('T'))].push_back(sequence);
    }
  }
  return sequences_by_date;
}

SegmentOutputs::SegmentOutputs(storage::Writer& writer, EventEncoder& encoder)
    : writer_(writer), encoder_(encoder) {
  if (exists(get_staging_directory())) writer_.get_disk().remove(get_staging_directory());
}

void SegmentOutputs::require_no_conflict(const HookSegment& segment, const SequencesByDate& sequences_by_date,
                                         const SegmentCommitRecord& record) {
  for (const auto& [date, sequences] : sequences_by_date) {
    const std::string path = record.get_output_path(writer_.get_layout(), date);
    if (!exists(path)) continue;
    const std::uint64_t size =
        storage::find_partition_version(path).value_or(storage::PartitionVersion{}).size;
    bool is_output = size > 0;
    const auto check_row = [&](std::string_view line, std::uint64_t) {
      const auto row = model::StoredRow::parse(parser_, line);
      is_output = is_output && row && is_segment_row(segment, *row);
    };
    if (!is_output || storage::PartitionFile(path).for_each_line(check_row) != size || !is_output) {
      throw Error(
          tl::format("conflicting segment {}: output {} exists and contains data that is not from this "
                     "segment; move or delete that file",
                     segment.get_path(), path));
    }
  }
}

bool SegmentOutputs::stage(const HookSegment& segment, const SequencesByDate& sequences_by_date,
                           SegmentCommitRecord& record) {
  const std::size_t previous_staged_count = staged_paths_.size();
  for (const auto& [date, sequences] : sequences_by_date) {
    const std::string path = record.get_output_path(writer_.get_layout(), date);
    if (storage::find_partition_version(path)) {
      if (record.output_digests[date].empty()) record.output_digests[date] = compute_output_digest(path);
    } else if (std::string digest = write_output(segment, sequences, path); !digest.empty()) {
      record.output_digests[date] = std::move(digest);
    } else {
      record.output_digests.erase(date);
    }
  }
  return staged_paths_.size() > previous_staged_count;
}

std::string SegmentOutputs::write_output(const HookSegment& segment, Sequences sequences,
                                         const std::string& path) {
  // The catalog still lists these events as stored. Throwing makes the next call run recovery and then write
  // them.
  if (writer_.get_catalog().find_extent(
          storage::compute_file_key(writer_.get_layout().get_relative_path(path)))) {
    throw Error(
        tl::format("partition {} is in the catalog but does not exist; it was deleted externally", path));
  }
  std::string lines;
  while (!sequences.empty()) {
    batch_.clear();
    for (const std::size_t sequence : take_sequence_batch(sequences))
      segment.emit_event(sequence, parser_, batch_);
    lines += encoder_.encode_missing_events(batch_);
  }
  if (lines.empty()) return {};
  staged_paths_.push_back(join_path(get_staging_directory(), std::to_string(staged_paths_.size())));
  destination_paths_.push_back(path);
  writer_.get_disk().append(staged_paths_.back(), lines);
  return to_hex(sha256(lines));
}

void SegmentOutputs::publish() {
  if (staged_paths_.empty()) return;
  Disk& disk = writer_.get_disk();
  disk.sync(staged_paths_);
  for (std::size_t index = 0; index < staged_paths_.size(); ++index) {
    const std::string& path = destination_paths_[index];
    disk.make_directories(std::string(get_parent_path(path)));
    disk.rename(staged_paths_[index], path);
    const storage::PartitionFile file(path);
    writer_.get_catalog().set_extent(storage::compute_file_key(writer_.get_layout().get_relative_path(path)),
                                     storage::read_extent(file, file.get_size()));
    writer_.schedule_sync(path);
  }
  staged_paths_.clear();
  destination_paths_.clear();
}

}  // namespace tl::tama
