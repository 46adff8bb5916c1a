#include "query/index/manifest.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "query/index/checksummed_array.hpp"
#include "query/index/segment.hpp"
#include "storage/partition.hpp"

namespace tl::index {
namespace {

// Increment when the format of any index file, or any input to a signature, changes.
constexpr std::uint64_t kIndexFormatVersion = 4;

// Whether all indexes and sizes in `manifest` are in range. A checksum does not validate the values that it
// covers.
bool is_consistent(const IndexManifest& manifest) {
  const auto& [files, spans, segments] = manifest;
  const auto is_valid_file = [](const IndexedPartition& file) {
    return file.prefix.size <= file.prefix.version.size;
  };
  const auto is_valid_span = [&](const PartitionSpan& span) {
    return span.file_index < files.size() && span.begin < span.end &&
           span.end <= files[span.file_index].prefix.size;
  };
  const auto is_valid_segment = [&](const IndexSegment& segment) {
    return segment.first_span <= spans.size() && segment.span_count <= spans.size() - segment.first_span &&
           segment.words_per_row > 0 && segment.words_per_row <= kMaxWordsPerRow &&
           segment.signature_bits > 0 && segment.signature_bits <= kSignatureBits &&
           segment.block_range_count <= segment.span_count + 64 * segment.words_per_row;
  };
  return std::ranges::all_of(files, is_valid_file) && std::ranges::all_of(spans, is_valid_span) &&
         std::ranges::all_of(segments, is_valid_segment);
}

}  // namespace

std::uint64_t hash_partition_path(const storage::Layout& layout, const storage::Partition& partition) {
  return hash64(layout.get_relative_path(partition.path));
}

std::string IndexSegment::get_path(const storage::Layout& layout) const {
  return join_path(layout.get_index_directory(), tl::format("{:016x}.segment", id));
}

std::string IndexManifest::get_path(const storage::Layout& layout) {
  return join_path(layout.get_index_directory(), "manifest");
}

IndexManifest IndexManifest::load(const storage::Layout& layout) {
  try {
    const auto file = File::open_if_present(get_path(layout));
    std::uint64_t offset = 0;
    const auto read_next_array = [&]<class Record>(std::vector<Record>& records, std::uint64_t count) {
      return count <= file->get_status().size / sizeof(Record) &&
             read_checksummed(*file, std::exchange(offset, offset + get_checksummed_size<Record>(count)),
                              count, kIndexFormatVersion, records);
    };
    IndexManifest manifest;
    std::vector<std::uint64_t> counts;
    const bool is_valid = file && read_next_array(counts, 3) && read_next_array(manifest.files, counts[0]) &&
                          read_next_array(manifest.spans, counts[1]) &&
                          read_next_array(manifest.segments, counts[2]);
    return is_valid && is_consistent(manifest) ? std::move(manifest) : IndexManifest();
  } catch (const IoError&) {
    return {};
  }
}

void IndexManifest::save(Disk& disk, const storage::Layout& layout) const {
  std::string bytes;
  const std::array<std::uint64_t, 3> counts{files.size(), spans.size(), segments.size()};
  append_checksummed<std::uint64_t>(bytes, counts, kIndexFormatVersion);
  append_checksummed<IndexedPartition>(bytes, files, kIndexFormatVersion);
  append_checksummed<PartitionSpan>(bytes, spans, kIndexFormatVersion);
  append_checksummed<IndexSegment>(bytes, segments, kIndexFormatVersion);
  write_atomically(disk, get_path(layout), bytes, Durability::lazy);
}

std::vector<std::size_t> IndexManifest::match_partitions(
    const storage::Layout& layout, std::span<const storage::Partition> partitions) const {
  // The hashes are uniformly distributed, so a table of bucket starts finds each in one or two probes.
  const auto get_bucket = [&](std::uint64_t hash) { return (hash >> 32) * files.size() >> 32; };
  std::vector<std::uint32_t> bucket_starts(files.size() + 1, files.size());
  for (std::size_t i = files.size(); i-- > 0;) bucket_starts[get_bucket(files[i].path_hash)] = i;

  std::vector<std::size_t> partition_indexes(files.size(), kNoPartition);
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const std::uint64_t hash = hash_partition_path(layout, partitions[i]);
    std::size_t file_index = bucket_starts[get_bucket(hash)];
    while (file_index < files.size() && files[file_index].path_hash < hash) ++file_index;
    if (file_index < files.size() && files[file_index].path_hash == hash &&
        files[file_index].prefix.is_valid_for(partitions[i]))
      partition_indexes[file_index] = i;
  }
  return partition_indexes;
}

}  // namespace tl::index
