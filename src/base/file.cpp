#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <memory>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl {
namespace {

FileStatus to_file_status(const struct stat& stat_buffer) {
#ifdef __APPLE__
  const timespec& modification_time = stat_buffer.st_mtimespec;
#else
  const timespec& modification_time = stat_buffer.st_mtim;
#endif
  const FileKind other_kind = S_ISDIR(stat_buffer.st_mode) ? FileKind::directory : FileKind::other;
  return {.kind = S_ISREG(stat_buffer.st_mode) ? FileKind::regular : other_kind,
          .size = static_cast<std::uint64_t>(stat_buffer.st_size),
          .inode = stat_buffer.st_ino,
          .mtime_ms = static_cast<double>(modification_time.tv_sec * 1000) +
                      static_cast<double>(modification_time.tv_nsec) / 1e6};
}

std::atomic<ReadInterceptor*> read_interceptor = nullptr;

// Sets `errno` if it returns true.
bool is_intercepted(ReadOperation operation, const std::string& path) {
  ReadInterceptor* const interceptor = read_interceptor.load(std::memory_order_acquire);
  const int error_number = interceptor != nullptr ? interceptor->intercept_read(operation, path) : 0;
  if (error_number != 0) errno = error_number;
  return error_number != 0;
}

// O_NONBLOCK prevents `open` from blocking on a named pipe.
Fd open_for_read(const std::string& path) {
  if (is_intercepted(ReadOperation::open, path)) return Fd();
  return Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

bool is_not_found_error(int error_number) { return error_number == ENOENT || error_number == ENOTDIR; }

// Returns `errno`, or 0.
int call_stat(const std::string& path, struct stat& stat_buffer) {
  return is_intercepted(ReadOperation::stat, path) || ::stat(path.c_str(), &stat_buffer) != 0 ? errno : 0;
}

bool stat_if_present(const std::string& path, struct stat& stat_buffer) {
  const int error_number = call_stat(path, stat_buffer);
  if (error_number != 0 && !is_not_found_error(error_number)) throw IoError("stat", path, error_number);
  return error_number == 0;
}

FileKind resolve_kind(const std::string& path) {
  struct stat stat_buffer{};
  const int error_number = call_stat(path, stat_buffer);
  if (error_number == 0) return to_file_status(stat_buffer).kind;
  return is_not_found_error(error_number) || error_number == ELOOP || error_number == ENAMETOOLONG
             ? FileKind::other
             : FileKind::unknown;
}

// Calls `visit(entry, directory_fd)`, except for `.` and `..`.
void for_each_entry(const std::string& path, const auto& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(
      is_intercepted(ReadOperation::open, path) ? nullptr : ::opendir(path.c_str()), ::closedir);
  while (directory) {
    errno = 0;
    const dirent* entry = is_intercepted(ReadOperation::readdir, path) ? nullptr : ::readdir(directory.get());
    if (entry == nullptr) break;
    if (!is_one_of(entry->d_name, {".", ".."})) visit(*entry, ::dirfd(directory.get()));
  }
  if (errno != 0 && !is_not_found_error(errno)) throw IoError("list", path, errno);
}

}  // namespace

void set_read_interceptor(ReadInterceptor* interceptor) { read_interceptor = interceptor; }

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

std::optional<FileStatus> get_file_status(const std::string& path) {
  struct stat stat_buffer{};
  return stat_if_present(path, stat_buffer) ? std::optional(to_file_status(stat_buffer)) : std::nullopt;
}

std::optional<FileStatus> try_get_file_status(const std::string& path) {
  struct stat stat_buffer{};
  return call_stat(path, stat_buffer) == 0 ? std::optional(to_file_status(stat_buffer)) : std::nullopt;
}

bool is_known_absent(const std::string& path) {
  struct stat stat_buffer{};
  return is_not_found_error(call_stat(path, stat_buffer));
}

bool is_directory(const std::string& path) {
  return get_file_status(path).value_or(FileStatus{}).kind == FileKind::directory;
}

std::int64_t get_birth_time_ns([[maybe_unused]] const std::string& path) {
#if defined(__APPLE__)
  struct stat stat_buffer{};
  if (stat_if_present(path, stat_buffer))
    return stat_buffer.st_birthtimespec.tv_sec * 1'000'000'000 + stat_buffer.st_birthtimespec.tv_nsec;
#elif defined(STATX_BTIME)
  struct statx stat_buffer{};
  if (is_intercepted(ReadOperation::stat, path) ||
      ::statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &stat_buffer) != 0) {
    // EPERM means that a seccomp filter rejected `statx`.
    if (!is_not_found_error(errno) && errno != EPERM) throw IoError("stat", path, errno);
  } else if ((stat_buffer.stx_mask & STATX_BTIME) != 0) {
    return stat_buffer.stx_btime.tv_sec * 1'000'000'000 + stat_buffer.stx_btime.tv_nsec;
  }
#endif
  return 0;
}

std::int64_t get_change_time_ns(const std::string& path) {
  struct stat stat_buffer{};
  if (!stat_if_present(path, stat_buffer)) return 0;
#ifdef __APPLE__
  const timespec& change_time = stat_buffer.st_ctimespec;
#else
  const timespec& change_time = stat_buffer.st_ctim;
#endif
  return change_time.tv_sec * 1'000'000'000 + change_time.tv_nsec;
}

File::File(std::string path) : path_(std::move(path)), fd_(open_for_read(path_)) {
  if (!fd_) throw IoError("open", path_, errno);
}

std::optional<File> File::open_if_present(const std::string& path) {
  if (Fd fd = open_for_read(path)) return File(path, std::move(fd));
  if (!is_not_found_error(errno)) throw IoError("open", path, errno);
  return std::nullopt;
}

FileStatus File::get_status() const {
  struct stat stat_buffer{};
  if (is_intercepted(ReadOperation::stat, path_) || ::fstat(fd_.get(), &stat_buffer) != 0)
    throw IoError("stat", path_, errno);
  return to_file_status(stat_buffer);
}

std::size_t File::read_at(std::uint64_t offset, void* buffer, std::size_t size) const {
  if (is_intercepted(ReadOperation::read, path_)) throw IoError("read", path_, errno);
  std::size_t total_bytes = 0;
  while (total_bytes < size) {
    const ssize_t read_bytes = ::pread(fd_.get(), static_cast<char*>(buffer) + total_bytes,
                                       size - total_bytes, static_cast<off_t>(offset + total_bytes));
    if (read_bytes == 0) break;
    if (read_bytes < 0 && errno != EINTR) throw IoError("read", path_, errno);
    total_bytes += std::max<ssize_t>(read_bytes, 0);
  }
  return total_bytes;
}

std::string File::read_at(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(read_at(offset, bytes.data(), size));
  return bytes;
}

std::string read_file(const std::string& path) {
  const File file(path);
  return file.read_at(0, file.get_status().size);
}

std::optional<std::string> read_file_if_present(const std::string& path) {
  return File::open_if_present(path).transform(
      [](const File& file) { return file.read_at(0, file.get_status().size); });
}

std::uint64_t for_each_line(const File& file,
                            const std::function<void(std::string_view, std::uint64_t)>& visit,
                            std::uint64_t begin_offset, std::uint64_t end_offset) {
  end_offset = std::min(end_offset, file.get_status().size);
  std::string buffer(std::min<std::uint64_t>(end_offset - std::min(begin_offset, end_offset), 1 << 18), '\0');
  while (begin_offset < end_offset) {
    const std::size_t read_bytes = file.read_at(
        begin_offset, buffer.data(), std::min<std::uint64_t>(buffer.size(), end_offset - begin_offset));
    std::string_view lines(buffer.data(), read_bytes);
    lines = lines.substr(0, lines.rfind('\n') + 1);
    if (lines.empty()) {
      if (read_bytes < buffer.size() || begin_offset + read_bytes >= end_offset) break;
      buffer.resize(buffer.size() * 2);
    }
    while (!lines.empty()) {
      const std::string_view line = take_line(lines);
      visit(line, begin_offset);
      begin_offset += line.size() + 1;
    }
  }
  return begin_offset;
}

std::vector<DirectoryEntry> list_directory(const std::string& path) {
  std::vector<DirectoryEntry> entries;
  for_each_entry(path, [&](const dirent& entry, int) {
    FileKind kind = entry.d_type == DT_DIR ? FileKind::directory : FileKind::regular;
    if (entry.d_type != DT_DIR && entry.d_type != DT_REG) kind = resolve_kind(join_path(path, entry.d_name));
    entries.push_back({entry.d_name, kind});
  });
  std::ranges::sort(entries, {}, &DirectoryEntry::name);
  return entries;
}

std::vector<std::string> list_files(const std::string& directory, std::string_view suffix) {
  std::vector<std::string> files;
  for (auto& [name, kind] : list_directory(directory)) {
    if (kind == FileKind::unknown)
      kind = get_file_status(join_path(directory, name)).value_or(FileStatus{}).kind;
    if (kind == FileKind::directory) {
      std::ranges::move(list_files(join_path(directory, name), suffix), std::back_inserter(files));
    } else if (kind == FileKind::regular && name.ends_with(suffix)) {
      files.push_back(join_path(directory, name));
    }
  }
  return files;
}

std::vector<FileEntry> stat_files(const std::string& directory, std::string_view suffix) {
  std::vector<FileEntry> files;
  for_each_entry(directory, [&](const dirent& entry, int directory_fd) {
    if (!std::string_view(entry.d_name).ends_with(suffix)) return;
    std::string path = join_path(directory, entry.d_name);
    struct stat stat_buffer{};
    if (is_intercepted(ReadOperation::stat, path) ||
        ::fstatat(directory_fd, entry.d_name, &stat_buffer, 0) != 0) {
      if (!is_not_found_error(errno)) throw IoError("stat", path, errno);
    } else if (S_ISREG(stat_buffer.st_mode)) {
      files.push_back({std::move(path), to_file_status(stat_buffer)});
    }
  });
  std::ranges::sort(files, {}, &FileEntry::path);
  return files;
}

}  // namespace tl
