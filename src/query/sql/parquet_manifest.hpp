#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "storage/layout.hpp"
#include "storage/partition_prefix.hpp"

// The manifest of the Parquet cache. A segment is immutable and consists of three files derived from the same
// lines: the rows of `event_facts` in `parquet/runtime=R/events-ID.parquet`, and two aggregates in
// `parquet/summaries/ID.VIEW`.
//
// `parquet/manifest` starts with a checksum line, which covers the rest of the file and the SQL that
// generates segments. Corruption or a change to that SQL therefore invalidates the cache. The rest is JSON:
//
//   {"segments": [[ID, RUNTIME, [[BYTES, CHANGE_TIME] for each file]]...],
//    "sources": [[PATH, INODE, BIRTH, SIZE, MTIME, COVERED, DIGEST, [[SEGMENT_NUMBER, FROM, TO]...]]...]}
namespace tl::sql {

/// The views stored in the Parquet cache. The second and third are aggregates of the first.
inline constexpr std::array<std::string_view, 3> kCachedViews{"event_facts", "session_parts", "activity"};

struct ParquetSegment {
  /// Detects modification of a file: any write updates its change time (ctime).
  struct FileFingerprint {
    std::uint64_t size_bytes = 0;
    std::int64_t change_time = 0;

    static FileFingerprint from_file(const std::string& path);
    friend bool operator==(const FileFingerprint&, const FileFingerprint&) = default;
  };

  std::string id;
  std::string runtime;
  std::array<FileFingerprint, kCachedViews.size()> fingerprints;

  /// `view_index` is an index into `kCachedViews`.
  [[nodiscard]] std::string get_path(const storage::Layout& layout, std::size_t view_index) const;
  [[nodiscard]] bool is_intact(const storage::Layout& layout) const;
};

struct ByteRange {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
};

/// The state of a source partition at its last cache update.
struct CachedPartition {
  struct CachedRange {
    std::size_t segment_index = 0;
    ByteRange range;
  };

  std::string path;                        ///< Relative to the lake root, so that the lake can be moved.
  storage::PartitionPrefix prefix;         ///< Contains all of `cached_ranges`.
  std::vector<CachedRange> cached_ranges;  ///< Sorted by offset.

  /// Returns whether `cached_ranges` is still valid: `partition` is unchanged or was only appended to.
  [[nodiscard]] bool is_valid_for(const storage::Partition& partition) const {
    return prefix.is_valid_for(partition);
  }
  /// Returns the ranges in `[0, partition_size)` that `cached_ranges` does not cover.
  [[nodiscard]] std::vector<ByteRange> find_gaps(std::uint64_t partition_size) const;
};

struct ParquetManifest {
  std::vector<ParquetSegment> segments;
  std::vector<CachedPartition> sources;  ///< Sorted by path.

  /// Returns an empty manifest if the file is missing, unreadable or invalid.
  static ParquetManifest load(const storage::Layout& layout);
  void save(const storage::Layout& layout) const;

  [[nodiscard]] const CachedPartition* find(std::string_view path) const;
  /// Removes the segments flagged in `should_drop`, their ranges, and any source with no remaining range.
  void drop_segments(const std::vector<bool>& should_drop);
};

}  // namespace tl::sql
