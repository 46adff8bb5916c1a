#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Read-only file system access. All writes go through base/disk.hpp.
// Only ENOENT and ENOTDIR mean that a path is absent. Any other failure throws `IoError`.
namespace tl {

/// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// `unknown` occurs only in a `DirectoryEntry` whose `stat` failed. `get_file_status` throws that error.
enum class FileKind { regular, directory, other, unknown };

struct FileStatus {
  FileKind kind = FileKind::other;
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  /// `seconds * 1000 + nanoseconds / 1e6`, as stored in `cursors.json`.
  double mtime_ms = 0;

  friend bool operator==(const FileStatus&, const FileStatus&) = default;
};

/// Follows symbolic links. Returns `std::nullopt` if `path` does not exist.
std::optional<FileStatus> get_file_status(const std::string& path);
inline bool exists(const std::string& path) { return get_file_status(path).has_value(); }
bool is_directory(const std::string& path);
/// Returns `std::nullopt` on any failure. The caller must not interpret that as a missing file; it may, for
/// example, leave the error to a later `open`.
std::optional<FileStatus> try_get_file_status(const std::string& path);
/// True only if `stat` reports that `path` does not exist. Never throws `IoError`, so error handlers can call
/// it.
bool is_known_absent(const std::string& path);
/// Returns the creation time, or 0 if the file system does not record it.
std::int64_t get_birth_time_ns(const std::string& path);
/// Returns the inode change time (ctime), which programs cannot set, or 0 if `path` does not exist.
std::int64_t get_change_time_ns(const std::string& path);

/// A file open for reading. Uses `pread` instead of `mmap`, which raises SIGBUS if another process truncates
/// the file.
class File {
 public:
  /// Throws `IoError`.
  explicit File(std::string path);
  /// Returns `std::nullopt` if `path` does not exist. Throws `IoError` on any other failure.
  static std::optional<File> open_if_present(const std::string& path);

  [[nodiscard]] FileStatus get_status() const;
  /// Reads `size` bytes into `buffer`, or fewer at end of file. Returns the number of bytes read.
  std::size_t read_at(std::uint64_t offset, void* buffer, std::size_t size) const;
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t size) const;

  [[nodiscard]] const std::string& get_path() const { return path_; }
  [[nodiscard]] int get_fd() const { return fd_.get(); }

 private:
  File(std::string path, Fd fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  std::string path_;
  Fd fd_;
};

std::string read_file(const std::string& path);
std::optional<std::string> read_file_if_present(const std::string& path);

/// Calls `visit(line, offset)` for each newline-terminated line within `[begin_offset, end_offset)`. Returns
/// the offset just past the last one. An unterminated final line is skipped.
std::uint64_t for_each_line(const File& file,
                            const std::function<void(std::string_view, std::uint64_t)>& visit,
                            std::uint64_t begin_offset = 0, std::uint64_t end_offset = UINT64_MAX);

struct DirectoryEntry {
  std::string name;
  FileKind kind;  ///< For a symbolic link, the kind of its target; `other` if it is dangling or cyclic.
};

/// Returns the entries sorted by name, or none if `path` does not exist. Any other failure throws `IoError`.
std::vector<DirectoryEntry> list_directory(const std::string& path);
/// Returns the sorted paths of the regular files under `directory`, recursively, whose names end in `suffix`.
std::vector<std::string> list_files(const std::string& directory, std::string_view suffix = {});

struct FileEntry {
  std::string path;
  FileStatus status;
};

/// Returns the regular files directly in `directory` whose names end in `suffix`, sorted by path. About twice
/// as fast as `list_directory` followed by `get_file_status` for each entry.
std::vector<FileEntry> stat_files(const std::string& directory, std::string_view suffix);

enum class ReadOperation { stat, open, read, readdir };

/// Lets a test inject failures into the system calls made by the functions in this header.
class ReadInterceptor {
 public:
  virtual ~ReadInterceptor() = default;
  /// Returns the `errno` value to inject, or 0 to let the call proceed. Must be thread-safe.
  virtual int intercept_read(ReadOperation operation, const std::string& path) = 0;
};

/// Installs `interceptor` for the whole process. `nullptr` uninstalls it.
void set_read_interceptor(ReadInterceptor* interceptor);

}  // namespace tl
