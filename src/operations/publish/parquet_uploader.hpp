#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "operations/publish/destination.hpp"
#include "storage/layout.hpp"

namespace tl::publishing {

/// Writes query results to Parquet files in the lake's staging directory, and uploads them to the
/// destination.
class ParquetUploader {
 public:
  struct UploadTotals {
    std::uint64_t file_count = 0;
    std::uint64_t byte_count = 0;
    std::uint64_t erased_file_count = 0;
  };

  /// The maximum number of batches per DuckDB invocation. Each batch is held in memory and uses a file
  /// descriptor.
  static constexpr std::size_t kMaxBatches = 100;

  ParquetUploader(const storage::Layout& layout, Destination& destination);
  ParquetUploader(const ParquetUploader&) = delete;
  ParquetUploader& operator=(const ParquetUploader&) = delete;
  ~ParquetUploader();

  /// Uploads the result of `queries[i]` as `names[i]`, and returns the size of each file in bytes.
  std::vector<std::uint64_t> upload(std::span<const std::string> queries, std::span<const std::string> names);
  void erase_batches(std::span<const std::string> names);

  [[nodiscard]] const UploadTotals& get_totals() const { return totals_; }

 private:
  [[nodiscard]] std::vector<std::string> write_files(std::span<const std::string> queries) const;

  const std::string directory_;
  Destination& destination_;
  UploadTotals totals_;
};

}  // namespace tl::publishing
