#include "base/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <mutex>
#include <set>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl {
namespace {

constexpr std::string_view kStagingSuffix = ".tmp-";
constexpr std::size_t kBufferBytes = 1 << 20;

class PinnedDirectories {
 public:
  static PinnedDirectories& get_instance() {
    static PinnedDirectories directories;
    return directories;
  }

  std::shared_ptr<const std::string> find(std::string_view path) {
    const std::scoped_lock lock(mutex_);
    for (const auto& entry : paths_) {
      if (auto pinned_path = entry.lock(); pinned_path && *pinned_path == path) return pinned_path;
    }
    return nullptr;
  }

  std::shared_ptr<const std::string> add(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(paths_, [](const auto& entry) { return entry.expired(); });
    auto pinned_path = std::make_shared<const std::string>(path);
    paths_.emplace_back(pinned_path);
    return pinned_path;
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<const std::string>> paths_;
};

Fd open_for_append(const std::string& path) {
  return Fd(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
}

// Starts asynchronous write-back, so that the final sync has few dirty pages to wait for.
void start_write_back([[maybe_unused]] const Fd& fd, [[maybe_unused]] std::size_t appended_bytes) {
#ifdef __linux__
  constexpr std::size_t kMinWriteBackBytes = 64 << 10;
  if (appended_bytes >= kMinWriteBackBytes) ::sync_file_range(fd.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

// For many files, one `syncfs` per device is far cheaper than one `fsync` (and journal commit) per file.
// Returns false if the caller must sync `paths` individually.
bool try_sync_file_system([[maybe_unused]] std::span<const std::string> paths) {
#ifdef __linux__
  constexpr std::size_t kMinFileCount = 128;
  if (paths.size() < kMinFileCount) return false;
  std::set<std::string_view> directories;
  for (const std::string& path : paths) directories.insert(get_parent_path(path));
  std::set<dev_t> devices;
  for (const std::string_view directory_path : directories) {
    const auto directory = File::open_if_present(std::string(directory_path));
    if (!directory) continue;
    struct stat status{};
    if (::fstat(directory->get_fd(), &status) != 0) throw IoError("stat", directory_path, errno);
    if (!devices.insert(status.st_dev).second) continue;
    if (::syncfs(directory->get_fd()) != 0) throw IoError("sync", directory_path, errno);
  }
  return true;
#else
  return false;
#endif
}

void sync_path(const std::string& path, [[maybe_unused]] bool is_last) {
  const auto file = File::open_if_present(path);
  if (!file) return;
  // EINVAL means that the file system does not support syncing a directory.
  if (::fsync(file->get_fd()) != 0 && errno != EINVAL) throw IoError("sync", path, errno);
#ifdef F_FULLFSYNC
  if (is_last) ::fcntl(file->get_fd(), F_FULLFSYNC);  // On macOS, fsync leaves the data in the drive's cache.
#endif
}

}  // namespace

Disk& Disk::get_default() {
  static Disk disk;
  return disk;
}

DirectoryPin::DirectoryPin(const std::string& path) : path_(PinnedDirectories::get_instance().find(path)) {
  if (path_) return;
  Disk::get_default().make_directories(path);
  path_ = PinnedDirectories::get_instance().add(path);
}

void Disk::make_directories(const std::string& path) {
  if (PinnedDirectories::get_instance().find(path)) {
    if (is_directory(path)) return;
    throw IoError(ENOENT, concat({path, " was moved or deleted while in use"}));
  }
  int result = ::mkdir(path.c_str(), 0700);
  if (result != 0 && errno == ENOENT) {
    make_directories(std::string(get_parent_path(path)));
    result = ::mkdir(path.c_str(), 0700);
  }
  const int error_number = errno;
  if (result != 0 && !is_directory(path)) throw IoError("create directory", path, error_number);
}

std::uint64_t Disk::append(const std::string& path, std::string_view bytes) {
  Fd fd = open_for_append(path);
  if (!fd && errno == ENOENT) {
    make_directories(std::string(get_parent_path(path)));
    fd = open_for_append(path);
  }
  if (!fd) throw IoError("write", path, errno);
  const off_t size = ::lseek(fd.get(), 0, SEEK_END);
  for (std::string_view remaining = bytes; !remaining.empty();) {
    const ssize_t written_bytes = ::write(fd.get(), remaining.data(), remaining.size());
    if (written_bytes < 0 && errno != EINTR) throw IoError("write", path, errno);
    remaining.remove_prefix(std::max<ssize_t>(written_bytes, 0));
  }
  start_write_back(fd, bytes.size());
  return size;
}

void Disk::rewrite_from(const std::string& path, std::uint64_t offset) {
  const File file(path);
  const Fd fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!fd) throw IoError("write", path, errno);
  std::string block(kBufferBytes, '\0');
  while (const std::size_t size = file.read_at(offset, block.data(), block.size())) {
    const ssize_t written_bytes = ::pwrite(fd.get(), block.data(), size, static_cast<off_t>(offset));
    if (written_bytes < 0 && errno != EINTR) throw IoError("write", path, errno);
    offset += std::max<ssize_t>(written_bytes, 0);
  }
}

void Disk::truncate(const std::string& path, std::uint64_t size) {
  if (::truncate(path.c_str(), static_cast<off_t>(size)) != 0) throw IoError("truncate", path, errno);
}

void Disk::rename(const std::string& old_path, const std::string& new_path) {
  if (::rename(old_path.c_str(), new_path.c_str()) != 0) throw IoError("replace", new_path, errno);
}

void Disk::remove(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error && error != std::errc::not_a_directory) throw IoError("remove", path, error.value());
}

void Disk::sync(std::span<const std::string> paths) {
  if (try_sync_file_system(paths)) return;
  // A new file is durable only once every directory created for it is synced. This is a lake's maximum depth.
  constexpr int kMaxDirectoryDepth = 4;
  std::set<std::string_view> directories;
  for (const std::string& path : paths) {
    sync_path(path, false);
    std::string_view directory = path;
    for (int level = 0; level < kMaxDirectoryDepth; ++level) {
      directory = get_parent_path(directory);
      if (::access(std::string(directory).c_str(), R_OK | W_OK) == 0) directories.insert(directory);
    }
  }
  for (const std::string_view directory : directories) {
    sync_path(std::string(directory), directory == *directories.rbegin());
  }
}

AtomicFile::AtomicFile(Disk& disk, std::string path)
    : disk_(disk),
      path_(std::move(path)),
      staging_path_(concat({path_, kStagingSuffix, std::to_string(::getpid())})) {
  if (exists(staging_path_)) disk_.remove(staging_path_);
}

AtomicFile::~AtomicFile() {
  if (!is_committed_) ::unlink(staging_path_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferBytes && !buffer_.empty()) flush();
  if (bytes.size() > kBufferBytes) {
    disk_.append(staging_path_, bytes);
  } else {
    buffer_ += bytes;
  }
}

void AtomicFile::flush() {
  disk_.append(staging_path_, buffer_);
  buffer_.clear();
}

void AtomicFile::commit(Durability durability) {
  flush();
  if (durability == Durability::synced) disk_.sync({&staging_path_, 1});
  disk_.rename(staging_path_, path_);
  is_committed_ = true;
  if (durability == Durability::synced) disk_.sync({&path_, 1});
}

bool AtomicFile::is_staging_path(std::string_view path) {
  return get_file_name(path).contains(kStagingSuffix);
}

void write_atomically(Disk& disk, const std::string& path, std::string_view bytes, Durability durability) {
  AtomicFile file(disk, path);
  file.write(bytes);
  file.commit(durability);
}

}  // namespace tl
