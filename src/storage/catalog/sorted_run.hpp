#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"

// A sorted run is an immutable file of tables, each an array of fixed-size records sorted by their leading
// `Key`:
//
//   run := record* (of table 0)  record* (of table 1) ...  count[tables]  checksum
//
// Integers are 64 bits in native byte order. The checksum is seeded with the format version and the record
// sizes, so a run from another version or architecture fails validation and the catalog is rebuilt. Keys are
// hashes, so lookups use interpolation search and need no in-memory index. SQLite is not used because
// inserting a million random keys takes it longer than the rest of an ingest.
namespace tl::storage {

/// The size of a record in each table.
using RecordSizes = std::span<const std::size_t>;

/// Yields a table's records in order, and an empty view after the last.
using RecordStream = std::function<std::string_view()>;

Key get_record_key(std::string_view record);
/// Yields the records in `bytes` in key order. `bytes` must outlive the stream.
RecordStream sort_records(std::string_view bytes, std::size_t record_size);

class SortedRun {
 public:
  /// Returns null if the file is corrupt.
  static std::shared_ptr<SortedRun> open(const std::string& path, RecordSizes record_sizes);
  /// Writes the records that `stream_table(index)` yields for each table index.
  static std::shared_ptr<SortedRun> write(Disk& disk, const std::string& path, RecordSizes record_sizes,
                                          const std::function<RecordStream(std::size_t)>& stream_table);

  SortedRun(File file, RecordSizes record_sizes, std::span<const std::uint64_t> record_counts);

  /// Copies the value of `key` to `value`, or returns false if `key` is absent. Not thread-safe.
  bool find(std::size_t table, Key key, void* value);
  void prefetch(std::size_t table, Key key);
  /// Thread-safe. The stream must not outlive the run.
  [[nodiscard]] RecordStream stream_records(std::size_t table) const;
  /// Frees the Bloom filters, which are built on demand after many lookups. Must not run concurrently with
  /// `find`.
  void release_filters();

  [[nodiscard]] const std::string& get_path() const { return file_.get_path(); }
  [[nodiscard]] std::uint64_t get_size_bytes() const { return size_bytes_; }

 private:
  struct TableSection {
    std::uint64_t offset = 0;
    std::uint64_t record_count = 0;
    std::size_t record_size = 0;
    std::uint64_t lookup_count = 0;
    std::vector<std::uint64_t> bloom_filter;

    /// The word index is monotonic in `key`, so building the filter writes memory sequentially.
    std::uint64_t& get_filter_word(Key key) {
      return bloom_filter[(key.high >> 32) * bloom_filter.size() >> 32];
    }
  };

  bool may_contain(std::size_t table, Key key);

  File file_;
  std::vector<TableSection> sections_;
  std::uint64_t size_bytes_ = 0;
};

/// Merges sorted `streams` into one sorted stream. For duplicate keys, the last stream takes precedence.
RecordStream merge_streams(std::vector<RecordStream> streams);

}  // namespace tl::storage
