// Verifies the derived data (Oko files, catalog, search index, Parquet cache) against the partitions.

#include "base/format.hpp"
#include "base/parallel.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/oko/session_file.hpp"
#include "operations/verify/checks.hpp"
#include "query/index/segment.hpp"
#include "query/sql/parquet_manifest.hpp"
#include "storage/partition_file.hpp"
#include "storage/recovery.hpp"

namespace tl::operations {
namespace {

constexpr Millis kCompactionTimeout = 600 * kSecond;

constexpr FindingKind kOkoMissing{"oko", "the session has no Oko file; 'rebuild-oko' creates it"};
constexpr FindingKind kOkoMismatch{"oko",
                                   "this Oko file differs from the partitions; 'rebuild-oko' replaces it"};
constexpr FindingKind kCatalogCorrupt{"catalog", "the catalog is corrupt; 'backfill' rebuilds it"};
constexpr FindingKind kPartitionChanged{"catalog", "this file does not match its digest in the catalog"};
constexpr FindingKind kPartitionMissing{"catalog", "written and since removed", "file"};
constexpr FindingKind kMissingFromCatalog{"catalog", "missing from the catalog, which allows duplicates",
                                          "event"};
constexpr FindingKind kOnlyInCatalog{"catalog", "in the catalog, but in no partition", "event"};
constexpr FindingKind kTombstonedEventStored{"not-forgotten", "still stored", "forgotten event"};
constexpr FindingKind kIndexCorrupt{"index", "this search index file is corrupt; 'compact' rebuilds it"};
constexpr FindingKind kParquetCacheCorrupt{"mirror",
                                           "this Parquet cache file is corrupt; 'compact' rebuilds it"};

constexpr FindingKind kOkoCleaned{"oko-cleaned",
                                  "without an Oko file since 'clean'; 'rebuild-oko' creates them", "session"};
constexpr FindingKind kIndexStale{"index-behind",
                                  "not fully covered by the search index; 'compact' adds them", "partition"};
constexpr FindingKind kParquetCacheStale{
    "mirror-behind", "not fully covered by the Parquet cache; 'compact' adds them", "partition"};

// Prevents `compact` from modifying `cache_name` during verification. Does not create a missing lock file.
std::optional<storage::FileLock> lock_cache(const storage::Layout& layout, std::string_view cache_name) {
  if (!exists(layout.get_path(concat({"locks/", cache_name})))) return std::nullopt;
  storage::FileLock lock(layout, cache_name);
  if (!lock.acquire(kCompactionTimeout)) {
    throw storage::BusyError(
        tl::format("timed out after {} s waiting for lock {}/locks/{}; 'compact' is still running",
                   kCompactionTimeout / kSecond, layout.get_root(), cache_name));
  }
  return lock;
}

void check_extents(LakeSnapshot& snapshot, std::vector<std::uint64_t>& cataloged_sizes,
                   VerificationFindings& findings) {
  std::map<storage::FileKey, storage::Extent> extents = snapshot.catalog.list_extents();
  const auto check_file_extent = [&](const std::string& path) -> std::uint64_t {
    const auto file = storage::PartitionFile::open_if_present(path);
    if (!file) return 0;
    const auto extent_node =
        extents.extract(storage::compute_file_key(snapshot.layout.get_relative_path(path)));
    if (!extent_node) return 0;
    const storage::Extent& extent = extent_node.mapped();
    if (storage::read_extent(*file, extent.size).digest != extent.digest)
      findings.add_difference(kPartitionChanged, path);
    return extent.size;
  };
  for (const storage::Partition& partition : snapshot.partitions)
    cataloged_sizes.push_back(check_file_extent(partition.path));
  check_file_extent(snapshot.layout.get_ledger_path());
  for (std::size_t missing_count = extents.size(); missing_count > 0; --missing_count)
    findings.add_difference(kPartitionMissing, snapshot.layout.get_events_directory());
}

}  // namespace

void check_oko(LakeSnapshot& snapshot, const StoredEventIndex& event_index, VerificationFindings& findings) {
  std::set<std::string_view> existing_paths;
  for (const FileEntry& entry : snapshot.oko_files) existing_paths.insert(entry.path);
  for (const auto& [key, expected] : event_index.expected_oko_checksums) {
    const SessionRef& session = expected.first;
    if (existing_paths.contains(oko::get_file_path(snapshot.layout, session.runtime, session.id))) continue;
    if (snapshot.catalog.get_projection_state(key).size == oko::kCleanedSize) {
      findings.add_note(kOkoCleaned);
    } else {
      findings.add_difference(kOkoMissing, tl::format("{} {}", session.runtime, session.id));
    }
  }
  parallel_for(snapshot.oko_files.size(), [&](std::size_t index, unsigned) {
    const FileEntry& entry = snapshot.oko_files[index];
    const auto file = File::open_if_present(entry.path);
    if (!file || file->get_status().inode != entry.status.inode) return;  // Replaced after the snapshot.
    RowSetChecksum checksum;
    const std::uint64_t end_offset = for_each_line(
        *file, [&](std::string_view line, std::uint64_t) { checksum.add(line); }, 0, entry.status.size);
    const auto expected =
        event_index.expected_oko_checksums.find(oko::parse_session_key(entry.path).value_or(0));
    if (end_offset != entry.status.size || expected == event_index.expected_oko_checksums.end() ||
        expected->second.second != checksum)
      findings.add_difference(kOkoMismatch, entry.path);
  });
}

void check_tombstones(LakeSnapshot& snapshot, StoredEventIndex& event_index, VerificationFindings& findings) {
  snapshot.ledger_catalog.events.for_each([&](Key id, storage::EventLocation catalog_entry) {
    const StoredEvent* const event = catalog_entry.thread == 0 ? event_index.find(id) : nullptr;
    if (event != nullptr) event_index.report_difference(kTombstonedEventStored, *event, findings);
  });
}

void check_catalog(LakeSnapshot& snapshot, StoredEventIndex& event_index, VerificationFindings& findings) {
  if (!snapshot.is_catalog_readable)
    return findings.add_difference(kCatalogCorrupt, snapshot.layout.get_catalog_directory());
  std::vector<std::uint64_t> cataloged_sizes;
  check_extents(snapshot, cataloged_sizes, findings);

  auto next_event = event_index.events.begin();
  const auto report_uncataloged_events = [&](std::uint64_t end_id) {
    for (; next_event != event_index.events.end() && next_event->id_prefix < end_id; ++next_event) {
      if (next_event->offset < cataloged_sizes[next_event->partition_index])
        event_index.report_difference(kMissingFromCatalog, *next_event, findings);
    }
  };
  snapshot.catalog.events.for_each([&](Key id, storage::EventLocation catalog_entry) {
    report_uncataloged_events(id.high);
    const auto first_match = next_event;
    while (next_event != event_index.events.end() && next_event->id_prefix == id.high) ++next_event;
    if (next_event == first_match && catalog_entry.thread != 0 && !snapshot.ledger_catalog.events.get(id))
      findings.add_difference(kOnlyInCatalog, snapshot.layout.get_catalog_directory(), id);
  });
  report_uncataloged_events(UINT64_MAX);
}

void check_index(const storage::Layout& layout, VerificationFindings& findings) {
  const auto lock = lock_cache(layout, "index");
  const std::string path = index::IndexManifest::get_path(layout);
  if (!exists(path)) return;
  const std::vector<storage::Partition> partitions = storage::list_partitions(layout);
  const index::IndexManifest manifest = index::IndexManifest::load(layout);
  if (manifest.files.empty() && !partitions.empty()) return findings.add_difference(kIndexCorrupt, path);
  for (const index::IndexSegment& segment : manifest.segments) {
    const FileStatus status = get_file_status(segment.get_path(layout)).value_or(FileStatus{});
    if (status.size != segment.file_size || status.mtime_ms != segment.file_mtime_ms ||
        !index::probe_segment(layout, segment, {})) {
      findings.add_difference(kIndexCorrupt, segment.get_path(layout));
    }
  }
  const std::vector<std::size_t> partition_indexes = manifest.match_partitions(layout, partitions);
  std::size_t fully_indexed_count = 0;
  for (std::size_t file_index = 0; file_index < partition_indexes.size(); ++file_index) {
    if (partition_indexes[file_index] != index::IndexManifest::kNoPartition &&
        manifest.files[file_index].prefix.size == partitions[partition_indexes[file_index]].version.size)
      ++fully_indexed_count;
  }
  findings.add_note(kIndexStale, partitions.size() - fully_indexed_count);
}

void check_parquet_cache(const storage::Layout& layout, VerificationFindings& findings) {
  const auto lock = lock_cache(layout, "mirror");
  const std::string path = layout.get_parquet_directory() + "/manifest";
  if (!exists(path)) return;
  const std::vector<storage::Partition> partitions = storage::list_partitions(layout);
  const sql::ParquetManifest manifest = sql::ParquetManifest::load(layout);
  if (manifest.segments.empty() && !partitions.empty())
    return findings.add_difference(kParquetCacheCorrupt, path);
  for (const sql::ParquetSegment& segment : manifest.segments) {
    for (std::size_t view_index = 0; view_index < segment.fingerprints.size(); ++view_index) {
      const std::string file_path = segment.get_path(layout, view_index);
      if (sql::ParquetSegment::FileFingerprint::from_file(file_path) != segment.fingerprints[view_index])
        findings.add_difference(kParquetCacheCorrupt, file_path);
    }
  }
  findings.add_note(
      kParquetCacheStale, std::ranges::count_if(partitions, [&](const storage::Partition& partition) {
        const sql::CachedPartition* const source = manifest.find(layout.get_relative_path(partition.path));
        return source == nullptr || !source->is_valid_for(partition) ||
               !source->find_gaps(partition.version.size).empty();
      }));
}

}  // namespace tl::operations
