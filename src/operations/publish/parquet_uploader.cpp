#include "operations/publish/parquet_uploader.hpp"

#include "base/disk.hpp"
#include "base/format.hpp"
#include "operations/publish/destination_layout.hpp"
#include "query/sql/syntax.hpp"

namespace tl::publishing {

ParquetUploader::ParquetUploader(const storage::Layout& layout, Destination& destination)
    : directory_(layout.get_publish_staging_directory()), destination_(destination) {
  Disk::get_default().remove(directory_);
}

ParquetUploader::~ParquetUploader() {
  try {
    Disk::get_default().remove(directory_);
  } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): the next run removes it.
  }
}

std::vector<std::string> ParquetUploader::write_files(std::span<const std::string> queries) const {
  Disk::get_default().remove(directory_);
  Disk::get_default().make_directories(directory_);
  std::vector<std::string> files;
  std::string script;
  for (const std::string& query : queries) {
    files.push_back(tl::format("{}/{}.parquet", directory_, files.size()));
    script += tl::format("COPY ({}) TO {} (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 16384);\n", query,
                         sql::quote_literal(files.back()));
  }
  if (const ProcessResult result = sql::run_duckdb(script); result.exit_status != 0) {
    throw Error(
        tl::format("cannot write Parquet files in {}: {}; the next 'publish' resumes without data loss",
                   directory_, sql::DuckdbError(result).what()));
  }
  return files;
}

std::vector<std::uint64_t> ParquetUploader::upload(std::span<const std::string> queries,
                                                   std::span<const std::string> names) {
  std::vector<FileUpload> uploads;
  std::vector<std::uint64_t> sizes;
  if (queries.empty()) return sizes;
  for (const std::string& file : write_files(queries)) {
    uploads.push_back({file, names[uploads.size()]});
    totals_.byte_count += sizes.emplace_back(File(file).get_status().size);
  }
  destination_.upload_files(uploads);
  totals_.file_count += uploads.size();
  return sizes;
}

void ParquetUploader::erase_batches(std::span<const std::string> names) {
  if (names.empty()) return;
  const sql::AnonymousTempFile empty_input;
  const std::string query = build_batch_query("", "", empty_input);
  destination_.erase_files(names, write_files({&query, 1}).front());
  totals_.erased_file_count += names.size();
}

}  // namespace tl::publishing
