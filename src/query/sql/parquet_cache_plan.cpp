#include "query/sql/parquet_cache_plan.hpp"

#include "storage/partition_file.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace tl::sql {
namespace {

// Returns the end offset of the last complete line in `range`, or `range.from` if there is none.
std::uint64_t find_last_line_end(const storage::PartitionFile& file, ByteRange range) {
  return std::max(range.from, file.find_last_line_end(range.to));
}

class ParquetCachePlanner {
 public:
  ParquetCachePlanner(const storage::Layout& layout, std::span<const storage::Partition> partitions,
                      std::string_view runtime, std::uint64_t segment_bytes)
      : layout_(layout), runtime_(runtime), segment_bytes_(segment_bytes) {
    for (const storage::Partition& partition : partitions) {
      if (is_selected(partition.runtime))
        partitions_.emplace(layout.get_relative_path(partition.path), &partition);
    }
  }

  const ParquetManifest& load_usable_segments() {
    get_manifest() = ParquetManifest::load(layout_);
    drop_segments(find_unusable_segments());
    return get_manifest();
  }

  ParquetCachePlan build_plan() && {
    load_usable_segments();
    drop_segments(select_segments_to_merge());
    update_sources();
    for (std::size_t source_index = 0; source_index < get_manifest().sources.size(); ++source_index)
      add_gaps(source_index);
    plan_.has_changes |= !plan_.batches.empty();
    return std::move(plan_);
  }

 private:
  ParquetManifest& get_manifest() { return plan_.manifest; }
  [[nodiscard]] bool is_selected(std::string_view runtime) const {
    return runtime_.empty() || runtime == runtime_;
  }

  void drop_segments(const std::vector<bool>& should_drop) {
    plan_.has_changes |= std::ranges::contains(should_drop, true);
    get_manifest().drop_segments(should_drop);
  }

  std::vector<bool> find_unusable_segments() {
    std::vector<bool> is_unusable;
    for (const ParquetSegment& segment : get_manifest().segments) {
      is_unusable.push_back(is_selected(segment.runtime) && !segment.is_intact(layout_));
    }
    for (const CachedPartition& source : get_manifest().sources) {
      if (!is_selected(get_manifest().segments[source.cached_ranges.front().segment_index].runtime)) continue;
      const auto iterator = partitions_.find(source.path);
      if (iterator != partitions_.end() && source.is_valid_for(*iterator->second)) continue;
      for (const CachedPartition::CachedRange& cached_range : source.cached_ranges)
        is_unusable[cached_range.segment_index] = true;
    }
    return is_unusable;
  }

  // Returns the ranges of complete lines in `partition` that are in no segment.
  static std::vector<ByteRange> find_uncached_ranges(const storage::Partition& partition,
                                                     const CachedPartition* source) {
    auto gaps = source != nullptr ? source->find_gaps(partition.version.size)
                                  : CachedPartition().find_gaps(partition.version.size);
    if (gaps.empty()) return gaps;
    const auto file = storage::PartitionFile::open_if_present(partition.path);
    if (!file) return {};
    gaps.back().to = find_last_line_end(*file, gaps.back());
    if (gaps.back().to == gaps.back().from) gaps.pop_back();
    return gaps;
  }

  // Merges each small segment that is at most twice the size of the runtime's pending bytes. This keeps both
  // the number of small segments and the number of conversions per line logarithmic.
  std::vector<bool> select_segments_to_merge() {
    std::map<std::string_view, std::uint64_t> pending_bytes_by_runtime;
    for (const auto& [path, partition] : partitions_) {
      for (const ByteRange& gap : find_uncached_ranges(*partition, get_manifest().find(path))) {
        pending_bytes_by_runtime[partition->runtime] += gap.to - gap.from;
      }
    }
    std::vector<std::uint64_t> segment_sizes(get_manifest().segments.size());
    for (const CachedPartition& source : get_manifest().sources) {
      for (const auto& [segment, range] : source.cached_ranges)
        segment_sizes[segment] += range.to - range.from;
    }
    std::vector<std::size_t> indexes_by_size(segment_sizes.size());
    std::iota(indexes_by_size.begin(), indexes_by_size.end(), 0);
    std::ranges::sort(indexes_by_size, {},
                      [&](std::size_t segment_index) { return segment_sizes[segment_index]; });
    std::vector<bool> should_merge(segment_sizes.size());
    for (const std::size_t segment_index : indexes_by_size) {
      std::uint64_t& pending_bytes = pending_bytes_by_runtime[get_manifest().segments[segment_index].runtime];
      const std::uint64_t max_merge_bytes = std::max(2 * pending_bytes, segment_bytes_ / 64);
      should_merge[segment_index] =
          pending_bytes > 0 && segment_sizes[segment_index] <= std::min(max_merge_bytes, segment_bytes_ / 2);
      if (should_merge[segment_index]) pending_bytes += segment_sizes[segment_index];
    }
    return should_merge;
  }

  // The prefix is recorded before the lines are read, so a concurrent modification fails later validation.
  void update_sources() {
    std::map<std::string, CachedPartition> sources;
    for (CachedPartition& source : get_manifest().sources) sources.emplace(source.path, std::move(source));
    for (const auto& [path, partition] : partitions_) {
      CachedPartition& source = sources[std::string(path)];
      source.path = path;
      if (!source.cached_ranges.empty() && source.prefix.is_current(*partition)) continue;
      const auto current_prefix = storage::PartitionPrefix::compute(partition->path);
      if (source.cached_ranges.empty() ||
          source.is_valid_for({.path = partition->path, .version = current_prefix.version}))
        source.prefix = current_prefix;
    }
    get_manifest().sources.clear();
    for (auto& [path, source] : sources) get_manifest().sources.push_back(std::move(source));
  }

  void add_gaps(std::size_t source_index) {
    const CachedPartition& source = get_manifest().sources[source_index];
    const auto iterator = partitions_.find(source.path);
    if (iterator == partitions_.end()) return;
    const storage::Partition& partition = *iterator->second;
    for (ByteRange gap : source.find_gaps(source.prefix.size)) {
      while (gap.to - gap.from > segment_bytes_) {
        const std::uint64_t split_offset =
            find_last_line_end(storage::PartitionFile(partition.path), {gap.from, gap.from + segment_bytes_});
        if (split_offset == gap.from) break;
        add_part(partition.runtime, {source_index, {gap.from, split_offset}});
        gap.from = split_offset;
      }
      add_part(partition.runtime, {source_index, gap});
    }
  }

  void add_part(const std::string& runtime, const ConversionBatch::Part& part) {
    const std::uint64_t part_bytes = part.range.to - part.range.from;
    std::vector<ConversionBatch>& batches = plan_.batches;
    if (batches.empty() || batches.back().runtime != runtime ||
        batches.back().size_bytes + part_bytes > segment_bytes_) {
      batches.push_back({.runtime = runtime});
    }
    batches.back().parts.push_back(part);
    batches.back().size_bytes += part_bytes;
  }

  const storage::Layout& layout_;
  const std::string_view runtime_;
  const std::uint64_t segment_bytes_;
  // The selected partitions, by relative path.
  std::map<std::string_view, const storage::Partition*> partitions_;
  ParquetCachePlan plan_;
};

}  // namespace

ParquetCachePlan plan_cache_update(const storage::Layout& layout,
                                   std::span<const storage::Partition> partitions, std::string_view runtime,
                                   std::uint64_t segment_bytes) {
  return ParquetCachePlanner(layout, partitions, runtime, segment_bytes).build_plan();
}

ParquetManifest load_usable_segments(const storage::Layout& layout,
                                     std::span<const storage::Partition> partitions) {
  return ParquetCachePlanner(layout, partitions, {}, 0).load_usable_segments();
}

}  // namespace tl::sql
