#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.hpp"
#include "base/process.hpp"

namespace tl::publishing {

/// Maps the path of each Parquet file, relative to the destination, to its size in bytes.
using PublishedFileSizes = std::map<std::string, std::uint64_t>;

struct FileUpload {
  std::string local_path;
  std::string name;  ///< The path relative to the destination.
};

/// A directory or S3 prefix that lakes publish to. Methods throw `Error` on failure.
class Destination {
 public:
  /// `address` is a directory path or an `s3://` URL. Does not create files or access the network.
  static std::unique_ptr<Destination> from_address(std::string_view address);
  virtual ~Destination() = default;

  [[nodiscard]] const std::string& get_address() const { return address_; }
  [[nodiscard]] std::string get_path(std::string_view name) const { return join_path(address_, name); }
  /// Returns a hash that identifies the destination: of the address and, for S3, the endpoint.
  [[nodiscard]] virtual std::string compute_key() const = 0;

  /// Lists the Parquet files in `directories`, recursively.
  [[nodiscard]] virtual PublishedFileSizes list_parquet_files(
      const std::vector<std::string>& directories) const = 0;
  /// Returns the ids of the lakes that have published to this destination and are readable by the current
  /// user.
  [[nodiscard]] virtual std::vector<std::string> list_lake_ids() const = 0;
  /// Creates or replaces each file atomically.
  virtual void upload_files(std::span<const FileUpload> uploads) = 0;
  /// Deletes the files in `names`. A destination that cannot delete overwrites them with the file at
  /// `empty_file_path`.
  virtual void erase_files(std::span<const std::string> names, const std::string& empty_file_path) = 0;
  /// Removes the temporary files that an interrupted `upload_files` left in `directories`.
  virtual void remove_temporary_files(const std::vector<std::string>& /*directories*/) {}
  /// Calls `sql::run_duckdb` with the configuration that is required to access the destination.
  [[nodiscard]] virtual ProcessResult run_duckdb(std::string_view script,
                                                 const std::vector<std::string>& commands) const = 0;

 protected:
  explicit Destination(std::string address) : address_(std::move(address)) {}

 private:
  const std::string address_;
};

std::unique_ptr<Destination> make_directory_destination(std::string_view path);
std::unique_ptr<Destination> make_s3_destination(std::string_view address);

}  // namespace tl::publishing
