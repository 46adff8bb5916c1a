#include "query/sql/parquet_cache_writer.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "base/disk.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "query/sql/duckdb.hpp"
#include "query/sql/parquet_cache_plan.hpp"
#include "query/sql/partition_lines.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/views.hpp"
#include "storage/partition_file.hpp"

namespace tl::sql {
namespace {

constexpr Millis kCacheLockTimeout = 600 * kSecond;
// Each conversion holds its lines in memory, and DuckDB needs about twice that size in addition.
constexpr unsigned kMaxConcurrentConversions = 2;

std::string make_conversion_script(const storage::Layout& layout, const ParquetSegment& segment,
                                   const AnonymousTempFile& lines_file) {
  const ViewSet& views = ViewSet::get_built_in();
  const auto make_copy_statement = [&](const std::string& query, std::size_t view_index,
                                       std::string_view options) {
    return tl::format("COPY ({}) TO {} (FORMAT parquet, {});\n", query,
                      quote_literal(segment.get_path(layout, view_index)), options);
  };
  const std::string facts_query = views.substitute_input(
      "event_facts", "lake_lines",
      "(" + substitute_partition_patterns(views.get_query("lake_lines"), {{lines_file.get_path()}}) + ")");
  std::string script =
      tl::format("SET threads = {};\n", std::clamp(get_worker_count() / kMaxConcurrentConversions, 1U, 2U));
  // Small row groups let DuckDB reuse memory. A small dictionary limit makes it abandon dictionary encoding
  // early for free-text columns.
  script += make_copy_statement(
      facts_query, 0,
      "COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 8192, DICTIONARY_SIZE_LIMIT 256");
  const std::string parquet_relation = tl::format("read_parquet({}, hive_partitioning = false)",
                                                  quote_literal(escape_glob(segment.get_path(layout, 0))));
  for (std::size_t view_index = 1; view_index < kCachedViews.size(); ++view_index) {
    script +=
        make_copy_statement(views.substitute_input(kCachedViews[view_index], "event_facts", parquet_relation),
                            view_index, "COMPRESSION snappy");
  }
  return script;
}

// Converts `batch` to a segment. Truncates each range of `batch` to the lines that still exist in its
// partition.
ParquetSegment convert_batch(const storage::Layout& layout, const std::vector<CachedPartition>& sources,
                             ConversionBatch& batch) {
  AnonymousTempFile lines_file;
  for (auto& [source_index, range] : batch.parts) {
    const auto file = storage::PartitionFile::open_if_present(layout.get_path(sources[source_index].path));
    range.to = file ? copy_partition_lines(*file, sources[source_index].path, range, lines_file) : range.from;
  }
  ParquetSegment segment{generate_random_hex(8), batch.runtime};
  std::vector<std::string> files;
  for (std::size_t view_index = 0; view_index < kCachedViews.size(); ++view_index) {
    files.push_back(segment.get_path(layout, view_index));
    Disk::get_default().make_directories(std::string(get_parent_path(files.back())));
  }
  const ProcessResult result = run_duckdb(make_conversion_script(layout, segment, lines_file));
  if (result.exit_status != 0) throw DuckdbError(result);
  Disk::get_default().sync(files);
  std::ranges::transform(files, segment.fingerprints.begin(), ParquetSegment::FileFingerprint::from_file);
  return segment;
}

void execute_plan(const storage::Layout& layout, ParquetCachePlan& plan, const ProgressCallback& progress) {
  std::vector<ConversionBatch>& batches = plan.batches;
  ParquetManifest& manifest = plan.manifest;
  // Largest first, to balance the load across workers.
  std::ranges::stable_sort(batches, std::greater(), &ConversionBatch::size_bytes);
  std::uint64_t total_bytes = 0;
  for (const ConversionBatch& batch : batches) total_bytes += batch.size_bytes;

  std::vector<ParquetSegment> new_segments(batches.size());
  std::atomic<std::size_t> next_index = 0;
  std::atomic<std::uint64_t> completed_bytes = 0;
  run_workers(std::min(kMaxConcurrentConversions, get_worker_count()), [&](unsigned) {
    for (std::size_t index = next_index++; index < batches.size(); index = next_index++) {
      new_segments[index] = convert_batch(layout, manifest.sources, batches[index]);
      if (progress) progress(completed_bytes += batches[index].size_bytes, total_bytes);
    }
  });

  for (std::size_t index = 0; index < batches.size(); ++index) {
    for (const auto& [source, range] : batches[index].parts) {
      manifest.sources[source].cached_ranges.push_back({manifest.segments.size(), range});
    }
    manifest.segments.push_back(new_segments[index]);
  }
  std::erase_if(manifest.sources, [](const CachedPartition& source) { return source.cached_ranges.empty(); });
  for (CachedPartition& source : manifest.sources) {
    std::ranges::sort(source.cached_ranges, {}, [](const CachedPartition::CachedRange& cached_range) {
      return cached_range.range.from;
    });
  }
  manifest.save(layout);
}

// Removes dropped segments, files left by an interrupted update, and the legacy `events.parquet`. A
// concurrent query that needs a removed file is retried.
void remove_unreferenced_files(const storage::Layout& layout, const ParquetManifest& manifest,
                               std::string_view runtime) {
  std::set<std::string> referenced_paths;
  for (const ParquetSegment& segment : manifest.segments) {
    for (std::size_t view_index = 0; view_index < kCachedViews.size(); ++view_index)
      referenced_paths.insert(segment.get_path(layout, view_index));
  }
  for (const std::string& path : list_files(layout.get_parquet_directory())) {
    const std::string_view directory_name = get_file_name(get_parent_path(path));
    const bool is_events_file = get_file_name(path).starts_with("events") &&
                                directory_name.starts_with("runtime=") &&
                                (runtime.empty() || directory_name == concat({"runtime=", runtime}));
    if ((is_events_file || directory_name == "summaries" || AtomicFile::is_staging_path(path)) &&
        !referenced_paths.contains(path)) {
      Disk::get_default().remove(path);
    }
  }
}

std::vector<RuntimeCacheSummary> summarize_runtimes(const storage::Layout& layout,
                                                    const std::vector<storage::Partition>& partitions,
                                                    const ParquetCachePlan& plan,
                                                    std::string_view runtime_filter) {
  std::map<std::string, RuntimeCacheSummary> runtimes;
  for (const storage::Partition& partition : partitions)
    runtimes[partition.runtime].source_bytes += partition.version.size;
  for (const ConversionBatch& batch : plan.batches)
    runtimes[batch.runtime].converted_bytes += batch.size_bytes;
  for (const ParquetSegment& segment : plan.manifest.segments) {
    RuntimeCacheSummary& runtime = runtimes[segment.runtime];
    for (const ParquetSegment::FileFingerprint& fingerprint : segment.fingerprints)
      runtime.parquet_bytes += fingerprint.size_bytes;
    const std::string path = segment.get_path(layout, 0);
    runtime.output_path =
        runtime.output_path.empty() ? path : join_path(get_parent_path(path), "events-*.parquet");
  }
  std::vector<RuntimeCacheSummary> rows;
  for (auto& [name, runtime] : runtimes) {
    runtime.runtime = name;
    if (runtime_filter.empty() || name == runtime_filter) rows.push_back(std::move(runtime));
  }
  return rows;
}

}  // namespace

ParquetCacheWriter::ParquetCacheWriter(storage::Layout layout, std::uint64_t segment_bytes)
    : layout_(std::move(layout)), segment_bytes_(segment_bytes), lock_(layout_, "mirror") {
  if (!lock_.acquire(kCacheLockTimeout)) {
    throw storage::BusyError(tl::format(
        "timed out after {} s waiting for the Parquet cache lock of {}; another 'compact' is still running",
        kCacheLockTimeout / kSecond, layout_.get_root()));
  }
}

std::vector<RuntimeCacheSummary> ParquetCacheWriter::update(std::string_view runtime,
                                                            const ProgressCallback& progress) {
  const std::vector<storage::Partition> partitions = storage::list_partitions(layout_);
  ParquetCachePlan plan = plan_cache_update(layout_, partitions, runtime, segment_bytes_);
  try {
    if (plan.has_changes) execute_plan(layout_, plan, progress);
  } catch (const Error&) {
    remove_unreferenced_files(layout_, ParquetManifest::load(layout_),
                              runtime);  // Free the partial output: the disk may be full.
    throw;
  }
  remove_unreferenced_files(layout_, plan.manifest, runtime);
  return summarize_runtimes(layout_, partitions, plan, runtime);
}

void ParquetCacheWriter::remove_stale_segments() {
  if (!exists(layout_.get_parquet_directory())) return;
  const ParquetManifest manifest = load_usable_segments(layout_, storage::list_partitions(layout_));
  const std::vector<std::string> old_paths = list_files(layout_.get_parquet_directory());
  manifest.save(layout_);
  remove_unreferenced_files(layout_, manifest, {});
  Disk::get_default().sync(old_paths);
}

void ParquetCacheWriter::remove_cache() { Disk::get_default().remove(layout_.get_parquet_directory()); }

}  // namespace tl::sql
