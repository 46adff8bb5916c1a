#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "adapters/hooks/hook_segment.hpp"
#include "storage/cursors.hpp"
#include "storage/layout.hpp"

namespace tl::tama {

/// The result of committing one segment. It is stored in `cursors.json` and sent to Tama as an
/// acknowledgement.
struct SegmentCommitRecord {
  std::string id;
  std::string source_sha256;
  std::uint64_t source_size = 0;
  std::uint64_t event_count = 0;
  std::string payload_sha256;
  std::string commit_id;
  /// The SHA-256 of each output as written, by date. A digest is empty while its missing output is
  /// regenerated. Output paths are derived from the current lake root.
  std::map<std::string, std::string> output_digests;

  /// Returns a record with a new commit id and no outputs.
  static SegmentCommitRecord from_segment(const adapters::HookSegment& segment);
  static std::optional<SegmentCommitRecord> find(const storage::CursorStore& cursors, std::string_view id,
                                                 json::Parser& parser);
  /// Like the overload above, but throws `Error` if different content was committed under the id of
  /// `segment`.
  static std::optional<SegmentCommitRecord> find(const storage::CursorStore& cursors,
                                                 const adapters::HookSegment& segment, json::Parser& parser);

  /// Stores this record in `cursors`, and returns whether the stored value changed.
  bool save_to_cursors(storage::CursorStore& cursors, const storage::Layout& layout) const;
  [[nodiscard]] std::string format_acknowledgement(const storage::Layout& layout) const;
  /// Whether `other`, a record or acknowledgement from any lake, describes the same segment content.
  [[nodiscard]] bool has_same_source(json::Value other) const;
  [[nodiscard]] std::string get_output_path(const storage::Layout& layout, std::string_view date) const;
};

std::string get_acknowledgement_path(std::string_view tama_directory, std::string_view segment_id);

/// Returns the SHA-256, in hex, of the output partition `path`.
std::string compute_output_digest(const std::string& path);

/// If `partition_path` is the output of a committed segment, stores `digest` for it in that segment's record.
/// `std::nullopt` removes the output from the record.
void set_output_digest(storage::CursorStore& cursors, const storage::Layout& layout,
                       std::string_view partition_path, const std::optional<std::string>& digest);

/// Whether `partition_path` is named like the output of a segment.
bool is_segment_output(std::string_view partition_path);

}  // namespace tl::tama
