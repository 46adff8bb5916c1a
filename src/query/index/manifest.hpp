#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/disk.hpp"
#include "base/time.hpp"
#include "storage/layout.hpp"
#include "storage/partition_prefix.hpp"

namespace tl::index {

/// The indexed prefix of a partition.
struct IndexedPartition {
  std::uint64_t path_hash = 0;
  storage::PartitionPrefix prefix;
};

/// Returns the `path_hash` of `partition`.
std::uint64_t hash_partition_path(const storage::Layout& layout, const storage::Partition& partition);

/// The lines of one partition that start in `[begin, end)`.
struct PartitionSpan {
  std::uint64_t file_index = 0;  ///< An index into `IndexManifest::files`, or into a list of partitions.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// The manifest's metadata for one segment file (query/index/segment.hpp).
struct IndexSegment {
  std::uint64_t id = 0;
  std::uint64_t first_span = 0;
  std::uint64_t span_count = 0;
  std::uint64_t block_range_count = 0;
  std::uint64_t signature_bits = 0;
  std::uint64_t words_per_row = 0;  ///< The segment has `64 * words_per_row` blocks.
  Millis min_time = 0;
  Millis max_time = 0;
  std::uint64_t file_size = 0;
  double file_mtime_ms = 0;

  [[nodiscard]] std::string get_path(const storage::Layout& layout) const;
};

/// `index/manifest`, the only index file that is ever replaced. It consists of four checksummed arrays:
///
///     {file count, span count, segment count} {IndexedPartition...} {PartitionSpan...} {IndexSegment...}
///
/// The format version seeds the checksums. A file's spans cover its `prefix` without gaps or overlaps.
struct IndexManifest {
  static constexpr std::size_t kNoPartition = static_cast<std::size_t>(-1);

  std::vector<IndexedPartition> files;  ///< Sorted by `path_hash`.
  std::vector<PartitionSpan> spans;
  std::vector<IndexSegment> segments;

  static std::string get_path(const storage::Layout& layout);
  /// Returns an empty manifest if the file is missing, unreadable, corrupt or of another version.
  static IndexManifest load(const storage::Layout& layout);
  void save(Disk& disk, const storage::Layout& layout) const;

  /// Returns, for each of `files`, its index in `partitions`, or `kNoPartition` if its prefix is no longer
  /// valid.
  [[nodiscard]] std::vector<std::size_t> match_partitions(
      const storage::Layout& layout, std::span<const storage::Partition> partitions) const;
  [[nodiscard]] std::span<const PartitionSpan> get_spans(const IndexSegment& segment) const {
    return std::span(spans).subspan(segment.first_span, segment.span_count);
  }
};

}  // namespace tl::index
