#include "query/sql/parquet_manifest.hpp"

#include <algorithm>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "query/sql/views.hpp"

namespace tl::sql {
namespace {

std::string get_manifest_path(const storage::Layout& layout) {
  return join_path(layout.get_parquet_directory(), "manifest");
}

std::string compute_checksum(std::string_view document) {
  constexpr std::uint64_t kFormatVersion = 2;
  std::uint64_t seed = hash64(ViewSet::get_built_in().get_query("lake_lines"), kFormatVersion);
  for (const std::string_view view_name : kCachedViews)
    seed = hash64(ViewSet::get_built_in().get_query(view_name), seed);
  return std::to_string(hash64(document, seed));
}

std::uint64_t get_unsigned_item(json::Value list, std::size_t index) { return list.at(index).get_integer(); }

ParquetSegment parse_segment(json::Value record) {
  ParquetSegment segment{std::string(record.at(0).get_text()), std::string(record.at(1).get_text())};
  for (std::size_t view_index = 0; view_index < segment.fingerprints.size(); ++view_index) {
    const json::Value fingerprint = record.at(2).at(view_index);
    segment.fingerprints[view_index] = {get_unsigned_item(fingerprint, 0), fingerprint.at(1).get_integer()};
  }
  return segment;
}

CachedPartition parse_source(json::Value record) {
  CachedPartition source{.path = std::string(record.at(0).get_text()),
                         .prefix = {.version = {get_unsigned_item(record, 1), get_unsigned_item(record, 3),
                                                record.at(4).get_number()},
                                    .birth_time_ns = record.at(2).get_integer(),
                                    .size = get_unsigned_item(record, 5),
                                    .digest = get_unsigned_item(record, 6)}};
  for (const json::Value cached_range : record.at(7).get_items()) {
    source.cached_ranges.push_back(
        {get_unsigned_item(cached_range, 0),
         {get_unsigned_item(cached_range, 1), get_unsigned_item(cached_range, 2)}});
  }
  return source;
}

// Returns whether `source` has at least one range, and its ranges are ordered, lie within its coverage and
// refer to existing segments.
bool is_consistent(const CachedPartition& source, std::size_t segment_count) {
  std::uint64_t end_offset = 0;
  for (const auto& [segment_index, range] : source.cached_ranges) {
    if (segment_index >= segment_count || range.from < end_offset || range.to < range.from) return false;
    end_offset = range.to;
  }
  return !source.cached_ranges.empty() && end_offset <= source.prefix.size;
}

}  // namespace

ParquetSegment::FileFingerprint ParquetSegment::FileFingerprint::from_file(const std::string& path) {
  return {get_file_status(path).value_or(FileStatus{}).size, tl::get_change_time_ns(path)};
}

std::string ParquetSegment::get_path(const storage::Layout& layout, std::size_t view_index) const {
  if (view_index == 0)
    return concat({layout.get_parquet_directory(), "/runtime=", runtime, "/events-", id, ".parquet"});
  return concat({layout.get_parquet_directory(), "/summaries/", id, ".", kCachedViews[view_index]});
}

bool ParquetSegment::is_intact(const storage::Layout& layout) const try {
  for (std::size_t view_index = 0; view_index < fingerprints.size(); ++view_index) {
    if (FileFingerprint::from_file(get_path(layout, view_index)) != fingerprints[view_index]) return false;
  }
  return true;
} catch (const IoError&) {
  return false;  // Readers fall back to the partitions, which contain the same rows.
}

std::vector<ByteRange> CachedPartition::find_gaps(std::uint64_t partition_size) const {
  std::vector<ByteRange> gaps;
  std::uint64_t end_offset = 0;
  for (const CachedRange& cached_range : cached_ranges) {
    if (cached_range.range.from > end_offset) gaps.push_back({end_offset, cached_range.range.from});
    end_offset = cached_range.range.to;
  }
  if (partition_size > end_offset) gaps.push_back({end_offset, partition_size});
  return gaps;
}

ParquetManifest ParquetManifest::load(const storage::Layout& layout) {
  std::string content;
  try {
    content = read_file(get_manifest_path(layout));
  } catch (const IoError&) {
    return {};
  }
  std::string_view document = content;
  const std::string_view stored_checksum = take_line(document);
  if (stored_checksum != compute_checksum(document)) return {};
  json::Parser parser;
  const json::Value root = parser.parse(document);
  ParquetManifest manifest;
  for (const json::Value record : root["segments"].get_items())
    manifest.segments.push_back(parse_segment(record));
  for (const json::Value record : root["sources"].get_items())
    manifest.sources.push_back(parse_source(record));
  const auto is_valid_source = [&](const CachedPartition& source) {
    return is_consistent(source, manifest.segments.size());
  };
  return std::ranges::all_of(manifest.sources, is_valid_source) ? std::move(manifest) : ParquetManifest();
}

void ParquetManifest::save(const storage::Layout& layout) const {
  json::Writer writer;
  writer.begin_object().add_key("segments").begin_array();
  for (const ParquetSegment& segment : segments) {
    writer.begin_array().add_value(segment.id).add_value(segment.runtime).begin_array();
    for (const auto& [size_bytes, change_time] : segment.fingerprints)
      writer.begin_array().add_value(size_bytes).add_value(change_time).end();
    writer.end().end();
  }
  writer.end().add_key("sources").begin_array();
  for (const auto& [path, prefix, cached_ranges] : sources) {
    writer.begin_array()
        .add_value(path)
        .add_value(static_cast<std::int64_t>(prefix.version.generation))
        .add_value(prefix.birth_time_ns);
    writer.add_value(prefix.version.size).add_value(prefix.version.mtime_ms).add_value(prefix.size);
    writer.add_value(static_cast<std::int64_t>(prefix.digest)).begin_array();
    for (const auto& [segment, range] : cached_ranges) {
      writer.begin_array().add_value(segment).add_value(range.from).add_value(range.to).end();
    }
    writer.end().end();
  }
  writer.end().end();
  write_atomically(Disk::get_default(), get_manifest_path(layout),
                   concat({compute_checksum(writer.get_text()), "\n", writer.get_text()}), Durability::lazy);
}

const CachedPartition* ParquetManifest::find(std::string_view path) const {
  const auto iterator = std::ranges::lower_bound(sources, path, {}, &CachedPartition::path);
  return iterator != sources.end() && iterator->path == path ? &*iterator : nullptr;
}

void ParquetManifest::drop_segments(const std::vector<bool>& should_drop) {
  std::vector<ParquetSegment> retained_segments;
  std::vector<std::size_t> new_indexes;
  for (std::size_t segment_index = 0; segment_index < segments.size(); ++segment_index) {
    new_indexes.push_back(retained_segments.size());
    if (!should_drop[segment_index]) retained_segments.push_back(std::move(segments[segment_index]));
  }
  segments = std::move(retained_segments);
  for (CachedPartition& source : sources) {
    std::erase_if(source.cached_ranges, [&](const CachedPartition::CachedRange& cached_range) {
      return should_drop[cached_range.segment_index];
    });
    for (CachedPartition::CachedRange& cached_range : source.cached_ranges)
      cached_range.segment_index = new_indexes[cached_range.segment_index];
  }
  std::erase_if(sources, [](const CachedPartition& source) { return source.cached_ranges.empty(); });
}

}  // namespace tl::sql
