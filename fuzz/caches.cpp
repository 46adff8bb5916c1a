// Fuzz targets for the checksummed files. The input is XORed into the records of a valid file, and the
// checksums are recomputed. Such a file can hold wrong values, so results are not checked: reading it must
// only not crash.

#include "query/index/checksummed_array.hpp"
#include "query/index/index.hpp"
#include "query/index/segment.hpp"
#include "query/sql/parquet_cache_plan.hpp"
#include "query/sql/parquet_cache_writer.hpp"
#include "query/sql/query_snapshot.hpp"
#include "storage/catalog/catalog.hpp"
#include "storage/partition.hpp"
#include "target.hpp"
#include "test_home.hpp"

namespace tl::fuzz {
namespace {

class XorMutator {
 public:
  explicit XorMutator(std::string_view input) : remaining_input_(input) {}

  void mutate_bytes(std::span<std::byte> bytes) {
    for (std::byte& byte : bytes.first(std::min(bytes.size(), remaining_input_.size()))) {
      byte ^= static_cast<std::byte>(remaining_input_.front());
      remaining_input_.remove_prefix(1);
    }
  }
  void mutate_records(auto& records) { mutate_bytes(std::as_writable_bytes(std::span(records))); }
  void mutate_record(auto& record) { mutate_bytes(std::as_writable_bytes(std::span(&record, 1))); }

 private:
  std::string_view remaining_input_;
};

class PopulatedHome : public TestHome {
 public:
  PopulatedHome() {
    write_sample_sessions();
    backfill();
  }
};

void fuzz_catalog(std::string_view input) {
  constexpr std::size_t kKeyBytes = sizeof(Key);
  static constexpr std::array kRecordSizes{kKeyBytes + sizeof(storage::EventLocation),
                                           kKeyBytes + sizeof(model::Usage),
                                           kKeyBytes + sizeof(storage::LakeSecretRecord),
                                           kKeyBytes + sizeof(storage::SecretSourceRecord),
                                           kKeyBytes + sizeof(std::uint64_t),
                                           kKeyBytes + sizeof(std::uint64_t),
                                           kKeyBytes + sizeof(storage::ThreadRecord),
                                           kKeyBytes + sizeof(std::uint64_t),
                                           kKeyBytes + sizeof(storage::Extent),
                                           kKeyBytes + sizeof(storage::ProjectionState),
                                           kKeyBytes + sizeof(std::uint64_t),
                                           kKeyBytes + sizeof(std::uint64_t),
                                           kKeyBytes + sizeof(std::uint64_t),
                                           kKeyBytes + sizeof(storage::Catalog::PathChunk)};
  PopulatedHome home;
  XorMutator mutator(input);
  for (const std::string& path : list_files(home.layout.get_catalog_directory())) {
    const auto valid_run = storage::SortedRun::open(path, kRecordSizes);
    check_invariant(
        valid_run && valid_run->get_size_bytes() + (kRecordSizes.size() + 1) * sizeof(std::uint64_t) ==
                         get_file_status(path)->size,
        "kRecordSizes matches the catalog's tables");
    storage::SortedRun::write(get_unsynced_disk(), path, kRecordSizes, [&](std::size_t table) {
      return [&, read_next_record = valid_run->stream_records(table), record = std::string()]() mutable {
        mutator.mutate_records(record = read_next_record());
        return std::string_view(record);
      };
    });
  }
  const std::string first_transcript = read_file(home.get_path(".claude/projects/-shop/first.jsonl"));
  home.write_file(".claude/projects/-shop/third.jsonl",
                  first_transcript + replace_all(first_transcript, "a1", "a2"));
  home.append_to_file(".claude/projects/-shop/first.jsonl", replace_all(first_transcript, "u1", "u5"));
  try {
    home.backfill();
  } catch (const Error& error) {
    // A mutated catalog can record a wrong file size, in which case the writer refuses to append to that
    // file.
    check_invariant(std::string_view(error.what()).contains("modified externally"),
                    "the only error is a file size mismatch", error.what());
  }
}

void mutate_block_ranges(const storage::Layout& layout, index::IndexSegment& segment, XorMutator& mutator) {
  const std::string path = segment.get_path(layout);
  const std::uint64_t offset =
      segment.file_size - index::get_checksummed_size<index::BlockRange>(segment.block_range_count);
  std::vector<index::BlockRange> block_ranges;
  check_invariant(
      index::read_checksummed(File(path), offset, segment.block_range_count, segment.id, block_ranges),
      "the block ranges are at the end of the segment");
  mutator.mutate_records(block_ranges);
  std::string content = read_file(path).substr(0, offset);
  index::append_checksummed<index::BlockRange>(content, block_ranges, segment.id);
  write_atomically(get_unsynced_disk(), path, content);
  segment.file_mtime_ms = get_file_status(path)->mtime_ms;
}

void fuzz_index(std::string_view input) {
  static const PopulatedHome home;
  index::drop_index(home.layout, get_unsynced_disk());
  index::update_index(home.layout, {}, get_unsynced_disk());
  index::IndexManifest manifest = index::IndexManifest::load(home.layout);
  XorMutator mutator(input);
  for (index::IndexSegment& segment : manifest.segments) mutate_block_ranges(home.layout, segment, mutator);
  mutator.mutate_records(manifest.segments);
  mutator.mutate_records(manifest.spans);
  mutator.mutate_records(manifest.files);
  manifest.save(get_unsynced_disk(), home.layout);
  run_sample_queries(home.layout);
  index::update_index(home.layout, {}, get_unsynced_disk());
  run_sample_queries(home.layout);
}

void fuzz_parquet_cache(std::string_view input) {
  static const PopulatedHome home;
  static const sql::ParquetManifest valid_manifest = [] {
    sql::ParquetCacheWriter(home.layout).update();
    return sql::ParquetManifest::load(home.layout);
  }();
  sql::ParquetManifest manifest = valid_manifest;
  XorMutator mutator(input);
  for (sql::CachedPartition& source : manifest.sources) {
    mutator.mutate_records(source.cached_ranges);
    mutator.mutate_record(source.prefix.version.size);
    mutator.mutate_record(source.prefix.version.mtime_ms);
    mutator.mutate_record(source.prefix.digest);
    mutator.mutate_record(source.prefix.size);
    mutator.mutate_records(source.path);
  }
  for (sql::ParquetSegment& segment : manifest.segments) {
    mutator.mutate_records(segment.fingerprints);
    mutator.mutate_records(segment.id);
  }
  manifest.save(home.layout);
  sql::ViewSet views = sql::ViewSet::get_built_in();
  sql::QuerySnapshot(home.layout, sql::ParquetCacheMode::enabled).apply_to(views, {.since = 1});
  sql::plan_cache_update(home.layout, storage::list_partitions(home.layout), {}, 1 << 20);
}

// Returns an all-zero input, which leaves the file valid, and one single-bit flip for each of the first 24
// words.
Inputs make_bit_flip_seeds() {
  Inputs seeds{std::string(2048, '\0')};
  for (std::size_t word = 0; word < 24; ++word) seeds.push_back(std::string(word * 8, '\0') + '\1');
  return seeds;
}

}  // namespace

std::vector<FuzzTarget> make_cache_targets() {
  return {{"catalog", fuzz_catalog, make_bit_flip_seeds, false},
          {"index", fuzz_index, make_bit_flip_seeds, false},
          {"mirror", fuzz_parquet_cache, make_bit_flip_seeds, false}};
}

}  // namespace tl::fuzz
