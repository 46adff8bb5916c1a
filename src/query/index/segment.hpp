#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "query/index/manifest.hpp"
#include "query/index/signature.hpp"
#include "storage/partition.hpp"

// A segment is an immutable index of a list of spans. The concatenated spans are split into equal blocks,
// each with a signature. The signatures are stored bit-sliced: row i holds bit i of every block's signature,
// so a probe reads only the rows of its features. The file consists of checksummed arrays:
//
//     {32 rows}... {BlockRange...}
//
// The segment's id seeds the checksums and the signatures.
namespace tl::index {

/// The maximum number of indexed bytes per segment. Its 256 blocks then have about one signature bit per
/// byte.
inline constexpr std::uint64_t kMaxSegmentBytes = 256 * kSignatureBits;
inline constexpr std::size_t kMaxWordsPerRow = kMaxSegmentBytes / kSignatureBits / 64;

/// The part of a block that lies in one partition.
struct BlockRange {
  std::uint32_t span_index = 0;  ///< Relative to the segment's `first_span`.
  std::uint32_t block_index = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Millis min_time = 0;
  Millis max_time = 0;
};

/// Indexes `spans` of `partitions` into a new file. The caller must sync the file and set `first_span`.
IndexSegment write_segment(Disk& disk, const storage::Layout& layout,
                           std::span<const storage::Partition> partitions,
                           std::span<const PartitionSpan> spans);

/// Returns the block ranges that may match `probe`, or `std::nullopt` if the segment is missing, unreadable
/// or corrupt.
std::optional<std::vector<BlockRange>> probe_segment(const storage::Layout& layout,
                                                     const IndexSegment& segment, const Probe& probe);

}  // namespace tl::index
