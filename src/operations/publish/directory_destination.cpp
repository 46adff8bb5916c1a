// A destination in the file system, such as a shared drive.

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/disk.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "operations/publish/destination.hpp"
#include "query/sql/duckdb.hpp"

namespace tl::publishing {
namespace {

constexpr std::string_view kTemporaryFileSuffix = ".draft";

// Readers of Hive-partitioned data ignore file names that start with a dot.
std::string get_temporary_path(std::string_view path) {
  return concat({get_parent_path(path), "/.", get_file_stem(path), kTemporaryFileSuffix});
}

class DirectoryDestination final : public Destination {
 public:
  explicit DirectoryDestination(std::string_view path) : Destination(to_absolute_path(path)) {
    if (exists(get_address()) && !is_directory(get_address()))
      throw Error(concat({"the destination ", get_address(), " is not a directory"}));
  }

  [[nodiscard]] std::string compute_key() const override { return Key::from_parts({get_address()}).to_hex(); }

  [[nodiscard]] PublishedFileSizes list_parquet_files(
      const std::vector<std::string>& directories) const override {
    PublishedFileSizes listing;
    const std::size_t prefix_size = get_path("").size();
    for (const std::string& directory : directories) {
      // A file that is deleted during the listing is reported with size 0, so that a reader detects the
      // change and retries.
      for (const std::string& file : list_files(get_path(directory), ".parquet"))
        listing[file.substr(prefix_size)] = get_file_status(file).value_or(FileStatus{}).size;
    }
    return listing;
  }

  [[nodiscard]] std::vector<std::string> list_lake_ids() const override {
    constexpr std::string_view kPrefix = "lake=";
    std::vector<std::string> ids;
    for (const auto& [name, kind] : list_directory(get_path("events"))) {
      // A lake that this user cannot read belongs to someone else, so it is not an earlier id of this one.
      const bool is_denied =
          ::access(get_path("events/" + name).c_str(), R_OK | X_OK) != 0 && errno == EACCES;
      if (name.starts_with(kPrefix) && !is_denied) ids.push_back(name.substr(kPrefix.size()));
    }
    return ids;
  }

  void upload_files(std::span<const FileUpload> uploads) override {
    disk_.make_directories(get_address());
    struct stat root_status{};
    if (::stat(get_address().c_str(), &root_status) != 0) throw IoError("stat", get_address(), errno);
    std::vector<std::string> files;
    std::vector<std::string> temporary_paths;
    for (const FileUpload& upload : uploads) {
      create_directory_with_mode(std::string(get_parent_path(files.emplace_back(get_path(upload.name)))),
                                 root_status.st_mode);
      const std::string& temporary_path = temporary_paths.emplace_back(get_temporary_path(files.back()));
      disk_.remove(temporary_path);
      disk_.append(temporary_path, read_file(upload.local_path));
      set_permissions(temporary_path, root_status.st_mode & 0644);
    }
    disk_.sync(temporary_paths);
    for (std::size_t index = 0; index < files.size(); ++index)
      disk_.rename(temporary_paths[index], files[index]);
    disk_.sync(files);
  }

  void erase_files(std::span<const std::string> names, const std::string& /*empty_file_path*/) override {
    std::vector<std::string> files;
    for (const std::string& name : names) disk_.remove(files.emplace_back(get_path(name)));
    disk_.sync(files);
  }

  void remove_temporary_files(const std::vector<std::string>& directories) override {
    for (const std::string& directory : directories) {
      for (const std::string& temporary_path : list_files(get_path(directory), kTemporaryFileSuffix))
        disk_.remove(temporary_path);
    }
  }

  [[nodiscard]] ProcessResult run_duckdb(std::string_view script,
                                         const std::vector<std::string>& commands) const override {
    return sql::run_duckdb(script, commands);
  }

 private:
  // Gives new files the permissions of the destination root. Ignores errors, because some network file
  // systems do not support `chmod`.
  static void set_permissions(const std::string& path, mode_t mode) { ::chmod(path.c_str(), mode & 07777); }

  void create_directory_with_mode(const std::string& directory, mode_t mode) {
    if (is_directory(directory)) return;
    create_directory_with_mode(std::string(get_parent_path(directory)), mode);
    disk_.make_directories(directory);
    set_permissions(directory, mode);
  }

  Disk& disk_ = Disk::get_default();
};

}  // namespace

std::unique_ptr<Destination> make_directory_destination(std::string_view path) {
  return std::make_unique<DirectoryDestination>(path);
}

}  // namespace tl::publishing
