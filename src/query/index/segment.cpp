#include "query/index/segment.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "query/index/checksummed_array.hpp"
#include "query/index/line_reader.hpp"
#include "storage/partition_file.hpp"

namespace tl::index {
namespace {

constexpr std::size_t kRowsPerPage = 32;
constexpr std::uint64_t kMinBlockBytes = 16 << 10;

// One bit for each block of a segment.
using BlockSet = std::array<std::uint64_t, kMaxWordsPerRow>;

std::uint64_t divide_rounding_up(std::uint64_t dividend, std::uint64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

std::uint64_t get_page_bytes(const IndexSegment& segment) {
  return get_checksummed_size<std::uint64_t>(kRowsPerPage * segment.words_per_row);
}

// Halves the signature size until the segment and its manifest entries take at most a seventh of the indexed
// `bytes`.
std::uint64_t choose_signature_bits(const IndexSegment& segment, std::uint64_t bytes) {
  const std::uint64_t metadata_bytes =
      segment.span_count * (sizeof(IndexedPartition) + sizeof(PartitionSpan)) +
      segment.block_range_count * sizeof(BlockRange);
  std::uint64_t bits = kSignatureBits;
  while (bits > 64 && bits / kRowsPerPage * get_page_bytes(segment) + metadata_bytes > bytes / 7) bits /= 2;
  return bits;
}

std::vector<BlockRange> split_into_block_ranges(std::span<const PartitionSpan> spans,
                                                std::uint64_t block_bytes) {
  std::vector<BlockRange> block_ranges;
  std::uint64_t position = 0;
  for (std::uint32_t i = 0; i < spans.size(); ++i) {
    for (std::uint64_t begin = spans[i].begin; begin < spans[i].end;) {
      const std::uint64_t size = std::min(spans[i].end - begin, block_bytes - position % block_bytes);
      block_ranges.push_back({i, static_cast<std::uint32_t>(position / block_bytes), begin, begin + size,
                              kMaxTime, model::kNoTime});
      begin += size;
      position += size;
    }
  }
  return block_ranges;
}

// Transposes a 64x64 bit matrix by swapping progressively smaller submatrices across the diagonal.
void transpose(std::array<std::uint64_t, 64>& matrix) {
  std::uint64_t mask = 0xFFFF'FFFF;
  for (std::size_t size = 32; size > 0; size /= 2, mask ^= mask << size) {
    for (std::size_t i = 0; i < 64; i = (i + size + 1) & ~size) {
      const std::uint64_t differing_bits = ((matrix[i] >> size) ^ matrix[i + size]) & mask;
      matrix[i] ^= differing_bits << size;
      matrix[i + size] ^= differing_bits;
    }
  }
}

// `signatures` is the concatenation of the blocks' signatures.
void append_rows(std::string& out, const IndexSegment& segment, std::span<const std::uint64_t> signatures) {
  const std::size_t signature_words = segment.signature_bits / 64;
  std::vector<std::uint64_t> rows(64 * segment.words_per_row);
  std::array<std::uint64_t, 64> matrix{};
  for (std::size_t word = 0; word < signature_words; ++word) {
    for (std::size_t group = 0; group < segment.words_per_row; ++group) {
      for (std::size_t i = 0; i < 64; ++i) matrix[i] = signatures[(group * 64 + i) * signature_words + word];
      transpose(matrix);
      for (std::size_t i = 0; i < 64; ++i) rows[i * segment.words_per_row + group] = matrix[i];
    }
    const std::size_t page_words = kRowsPerPage * segment.words_per_row;
    for (std::size_t offset = 0; offset < rows.size(); offset += page_words) {
      append_checksummed<std::uint64_t>(out, std::span(rows).subspan(offset, page_words), segment.id);
    }
  }
}

// Reads the rows of `block_ranges`, sets each range's `min_time` and `max_time`, and returns the blocks'
// signatures.
std::vector<std::uint64_t> compute_block_signatures(const IndexSegment& segment,
                                                    std::span<const storage::Partition> partitions,
                                                    std::span<const PartitionSpan> spans,
                                                    std::span<BlockRange> block_ranges) {
  const std::size_t signature_words = segment.signature_bits / 64;
  std::vector<std::uint64_t> signatures(64 * segment.words_per_row * signature_words);
  SignatureBuilder builder(segment.id);
  LineReader reader;
  json::Parser parser;
  std::optional<storage::PartitionFile> file;
  for (std::size_t i = 0; i < block_ranges.size(); ++i) {
    BlockRange& block_range = block_ranges[i];
    const storage::Partition& partition = partitions[spans[block_range.span_index].file_index];
    if (i == 0 || block_range.span_index != block_ranges[i - 1].span_index)
      file = storage::PartitionFile::open_if_present(partition.path);
    std::string_view lines =
        file ? reader.read(*file, block_range.begin, block_range.end, partition.version.size).text : "";
    while (!lines.empty()) {
      const json::Value row = parser.parse_padded(take_line(lines));
      if (!model::is_row(row)) continue;
      builder.add_row(row);
      const Millis time = model::get_row_time(row);
      block_range.min_time = std::min(block_range.min_time, time);
      block_range.max_time = std::max(block_range.max_time, time);
    }
    if (i + 1 == block_ranges.size() || block_ranges[i + 1].block_index != block_range.block_index) {
      builder.finish(
          std::span(signatures).subspan(block_range.block_index * signature_words, signature_words));
    }
  }
  return signatures;
}

class SegmentReader {
 public:
  SegmentReader(const storage::Layout& layout, const IndexSegment& segment)
      : segment_(segment), file_(segment.get_path(layout)), hasher_(segment.id) {}

  std::vector<BlockRange> find_block_ranges(const Probe& probe) {
    BlockSet blocks{};
    std::fill_n(blocks.begin(), segment_.words_per_row, ~std::uint64_t{0});
    for (const Alternatives& alternatives : probe) {
      BlockSet union_blocks{};
      for (const Features& features : alternatives) {
        const BlockSet matching_blocks = filter_blocks(blocks, features);
        for (std::size_t i = 0; i < union_blocks.size(); ++i) union_blocks[i] |= matching_blocks[i];
      }
      blocks = union_blocks;
    }
    std::vector<BlockRange> block_ranges;
    if (blocks == BlockSet{}) return block_ranges;
    read_array(segment_.signature_bits / kRowsPerPage * get_page_bytes(segment_), segment_.block_range_count,
               block_ranges);
    std::erase_if(block_ranges, [&](const BlockRange& block_range) {
      if (block_range.block_index / 64 >= segment_.words_per_row ||
          block_range.span_index >= segment_.span_count)
        throw_corrupt();
      return (blocks[block_range.block_index / 64] >> (block_range.block_index % 64) & 1) == 0;
    });
    return block_ranges;
  }

 private:
  BlockSet filter_blocks(BlockSet blocks, const Features& features) {
    for (const Feature feature : features) {
      if (blocks == BlockSet{}) break;
      const std::size_t row = hasher_.get_bit_index(feature) % segment_.signature_bits;
      read_array(row / kRowsPerPage * get_page_bytes(segment_), kRowsPerPage * segment_.words_per_row, page_);
      for (std::size_t i = 0; i < segment_.words_per_row; ++i)
        blocks[i] &= page_[row % kRowsPerPage * segment_.words_per_row + i];
    }
    return blocks;
  }

  template <class Record>
  void read_array(std::uint64_t offset, std::size_t count, std::vector<Record>& records) {
    if (!read_checksummed(file_, offset, count, segment_.id, records)) throw_corrupt();
  }

  [[noreturn]] void throw_corrupt() const {
    throw Error(concat({"index segment ", file_.get_path(), " is corrupt"}));
  }

  const IndexSegment& segment_;
  const File file_;
  const FeatureHasher hasher_;
  std::vector<std::uint64_t> page_;
};

}  // namespace

IndexSegment write_segment(Disk& disk, const storage::Layout& layout,
                           std::span<const storage::Partition> partitions,
                           std::span<const PartitionSpan> spans) {
  std::uint64_t bytes = 0;
  for (const PartitionSpan& span : spans) bytes += span.end - span.begin;
  IndexSegment segment{.id = hash64(generate_random_hex(8)),
                       .span_count = spans.size(),
                       .words_per_row = divide_rounding_up(bytes, 64 * kSignatureBits)};
  std::vector<BlockRange> block_ranges = split_into_block_ranges(
      spans, std::max(kMinBlockBytes, divide_rounding_up(bytes, 64 * segment.words_per_row)));
  segment.block_range_count = block_ranges.size();
  segment.signature_bits = choose_signature_bits(segment, bytes);

  std::string content;
  content.reserve(bytes / 7);
  append_rows(content, segment, compute_block_signatures(segment, partitions, spans, block_ranges));
  append_checksummed<BlockRange>(content, block_ranges, segment.id);
  segment.min_time = std::ranges::min(block_ranges, {}, &BlockRange::min_time).min_time;
  segment.max_time = std::ranges::max(block_ranges, {}, &BlockRange::max_time).max_time;

  // No staging file is needed: readers learn the segment's name only from the manifest, which is saved later.
  disk.append(segment.get_path(layout), content);
  segment.file_size = content.size();
  segment.file_mtime_ms = get_file_status(segment.get_path(layout)).value_or(FileStatus{}).mtime_ms;
  return segment;
}

std::optional<std::vector<BlockRange>> probe_segment(const storage::Layout& layout,
                                                     const IndexSegment& segment, const Probe& probe) {
  try {
    return SegmentReader(layout, segment).find_block_ranges(probe);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tl::index
