#include "integrations/tama/segments.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cmath>
#include <set>

#include "adapters/hooks/hooks.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/term/format_count.hpp"
#include "integrations/tama/outputs.hpp"

namespace tl::tama {
namespace {

using adapters::HookSegment;

// The maximum number of segments that share one set of syncs and one save of the cursors.
constexpr std::size_t kGroupSize = 1024;
// A fixed suffix suffices: only the lease holder writes the temporary file, and a retry removes a stale one.
constexpr std::string_view kTemporarySuffix = ".tmp";

bool is_deleted(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) != 0 && errno == ENOENT;
}

// Throws if the acknowledgement at `path` is for different content than `record`. Its commit id and outputs
// are not compared, since the lake may have been moved or rebuilt.
std::string read_matching_acknowledgement(const std::string& path, const SegmentCommitRecord& record,
                                          json::Parser& parser) {
  const auto text = read_file_if_present(path);
  if (text && !record.has_same_source(parser.parse(*text))) {
    throw Error(
        tl::format("conflicting acknowledgement {}: it does not match the content of segment-{}.jsonl; move "
                   "or delete that file",
                   path, record.id));
  }
  return text.value_or("");
}

class SegmentCommitter {
 public:
  SegmentCommitter(storage::Writer& writer, EventEncoder& encoder, const SegmentOptions& options)
      : writer_(writer), options_(options), outputs_(writer, encoder) {}

  CommitReport run(std::span<const std::string> paths) {
    clear_missing_output_digests(paths);
    for (const std::string& path : paths) {
      if (options_.stop_flag != nullptr && *options_.stop_flag) break;
      stage_segment(path);
      if (group_.size() == kGroupSize || writer_.needs_checkpoint()) commit_group();
    }
    commit_group();
    return std::move(report_);
  }

 private:
  struct StagedSegment {
    std::string path;
    SegmentCommitRecord record;
  };

  // Returns whether `step` succeeded. `step` must not modify the lake.
  bool try_step(const std::string& path, const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (is_deleted(path)) return false;
      const double age_ms =
          static_cast<double>(now()) - try_get_file_status(path).value_or(FileStatus{}).mtime_ms;
      const bool is_incomplete = dynamic_cast<const adapters::IncompleteSegmentError*>(&error) != nullptr;
      if (is_incomplete && std::abs(age_ms) < static_cast<double>(options_.incomplete_timeout_ms)) {
        report_.retry_paths.push_back(path);
        return false;
      }
      report_.failed_paths.push_back(path);
      report_.warnings.emplace_back(error.what());
      return false;
    }
  }

  // A regenerated output can have different bytes. Clear its digest first, so that a crash cannot leave a
  // stale one.
  void clear_missing_output_digests(std::span<const std::string> paths) {
    bool is_changed = false;
    for (const std::string& path : paths) {
      auto record =
          SegmentCommitRecord::find(writer_.get_cursors(), adapters::parse_segment_id(path), parser_);
      if (!record) continue;
      for (auto& [date, digest] : record->output_digests) {
        if (!storage::find_partition_version(record->get_output_path(writer_.get_layout(), date)))
          digest.clear();
      }
      is_changed |= record->save_to_cursors(writer_.get_cursors(), writer_.get_layout());
    }
    if (is_changed) writer_.checkpoint();
  }

  void stage_segment(const std::string& path) {
    std::optional<HookSegment> segment;
    SegmentCommitRecord record;
    SequencesByDate sequences_by_date;
    bool is_new = false;
    const bool is_valid = try_step(path, [&] {
      segment.emplace(path, parser_);
      const auto committed_record = SegmentCommitRecord::find(writer_.get_cursors(), *segment, parser_);
      is_new = !committed_record;
      record = committed_record ? *committed_record : SegmentCommitRecord::from_segment(*segment);
      sequences_by_date = group_sequences_by_date(*segment);
      if (is_new) outputs_.require_no_conflict(*segment, sequences_by_date, record);
    });
    if (!is_valid || !segment) return;

    std::size_t undated_count = segment->get_event_count();
    for (const auto& [date, sequences] : sequences_by_date) undated_count -= sequences.size();
    if (is_new && undated_count > 0)
      report_.warnings.emplace_back(tl::format("skipped {} without a timestamp in {}",
                                               term::format_count(undated_count, "event"), path));
    if (!is_new)
      std::erase_if(sequences_by_date,
                    [&](const auto& entry) { return !record.output_digests.contains(entry.first); });

    const bool has_staged_output = outputs_.stage(*segment, sequences_by_date, record);
    ++(is_new || has_staged_output ? report_.committed_count : report_.unchanged_count);
    group_.push_back({path, std::move(record)});
  }

  void commit_group() {
    outputs_.publish();
    bool is_changed = false;
    for (const StagedSegment& staged : group_)
      is_changed |= staged.record.save_to_cursors(writer_.get_cursors(), writer_.get_layout());
    if (is_changed || writer_.needs_checkpoint()) writer_.checkpoint();
    if (options_.should_acknowledge) acknowledge_group();
    group_.clear();
  }

  void acknowledge_group() {
    Disk& disk = writer_.get_disk();
    std::vector<std::string> segment_paths;
    std::vector<std::string> temporary_paths;
    std::vector<std::string> paths;
    for (const StagedSegment& staged : group_) {
      try_step(staged.path, [&] {
        const std::string path =
            get_acknowledgement_path(get_parent_path(options_.ready_directory), staged.record.id);
        const std::string text = staged.record.format_acknowledgement(writer_.get_layout());
        if (read_matching_acknowledgement(path, staged.record, parser_) == text) return;
        const std::string temporary_path = concat({path, kTemporarySuffix});
        disk.remove(temporary_path);
        disk.append(temporary_path, text);
        segment_paths.push_back(staged.path);
        temporary_paths.push_back(temporary_path);
        paths.push_back(path);
      });
    }
    if (temporary_paths.empty()) return;
    disk.sync(temporary_paths);
    for (std::size_t index = 0; index < temporary_paths.size(); ++index) {
      try_step(segment_paths[index], [&] { disk.rename(temporary_paths[index], paths[index]); });
    }
    disk.sync(paths);
  }

  storage::Writer& writer_;
  const SegmentOptions& options_;
  CommitReport report_;
  SegmentOutputs outputs_;
  json::Parser parser_;
  std::vector<StagedSegment> group_;
};

}  // namespace

std::vector<std::string> select_segment_paths(std::span<const std::string> changed_paths,
                                              const std::string& ready_directory) {
  std::set<std::string> paths;
  for (const std::string& path : changed_paths) {
    if (get_parent_path(path) == ready_directory && !adapters::parse_segment_id(path).empty() &&
        !is_deleted(path)) {
      paths.insert(path);
    }
  }
  return {paths.begin(), paths.end()};
}

CommitReport commit_segments(std::span<const std::string> paths, storage::Writer& writer,
                             EventEncoder& encoder, const SegmentOptions& options) {
  return SegmentCommitter(writer, encoder, options).run(paths);
}

std::vector<std::string> find_segment_problems(const std::string& ready_directory,
                                               const storage::CursorStore* cursors) {
  std::vector<std::string> problems;
  json::Parser parser;
  for (const std::string& path : adapters::list_segments(ready_directory)) {
    try {
      const HookSegment segment(path, parser);
      if (cursors != nullptr) SegmentCommitRecord::find(*cursors, segment, parser);
      read_matching_acknowledgement(
          get_acknowledgement_path(get_parent_path(ready_directory), segment.get_id()),
          SegmentCommitRecord::from_segment(segment), parser);
    } catch (const Error& error) {
      if (!is_deleted(path)) problems.emplace_back(error.what());
    }
  }
  return problems;
}

}  // namespace tl::tama
