#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tl {

/// Performs every write to a lake, so that tests can inject a failure at each step or drop unsynced data.
/// Thread-safe. Failures throw `IoError`. Creates files with mode 0600 and missing parent directories with
/// 0700.
class Disk {
 public:
  static Disk& get_default();
  virtual ~Disk() = default;

  /// Appends `bytes` with one write, creating the file if it is missing, and returns the previous file size.
  /// A failure can leave a prefix of `bytes` in the file.
  virtual std::uint64_t append(const std::string& path, std::string_view bytes);
  /// Rewrites the file's own bytes from `offset` to the end. After a failed sync the kernel marks their pages
  /// clean, so a later sync would otherwise skip them.
  virtual void rewrite_from(const std::string& path, std::uint64_t offset);
  virtual void truncate(const std::string& path, std::uint64_t size);
  virtual void rename(const std::string& old_path, const std::string& new_path);
  /// Removes a file or a directory tree, without following symbolic links. A missing `path` is not an error.
  virtual void remove(const std::string& path);
  /// Makes the contents and directory entries of `paths` durable. For a removed file, makes the removal
  /// durable.
  virtual void sync(std::span<const std::string> paths);

  void make_directories(const std::string& path);
};

/// Creates the directory `path` unless it is already pinned. While it is pinned, no `Disk` in this process
/// recreates it: if it is moved or deleted, a write below it throws `IoError`.
class DirectoryPin {
 public:
  explicit DirectoryPin(const std::string& path);

 private:
  std::shared_ptr<const std::string> path_;
};

/// Whether a committed file must survive a power loss (`synced`) or only a process crash (`lazy`).
enum class Durability { synced, lazy };

/// Writes to a staging file, which `commit` renames to `path`, so that readers never see partial contents.
class AtomicFile {
 public:
  AtomicFile(Disk& disk, std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit(Durability durability = Durability::synced);

  /// Whether `path` names the staging file of an `AtomicFile`, which a crash can leave behind.
  static bool is_staging_path(std::string_view path);

 private:
  void flush();

  Disk& disk_;
  std::string path_;
  std::string staging_path_;
  std::string buffer_;
  bool is_committed_ = false;
};

void write_atomically(Disk& disk, const std::string& path, std::string_view bytes,
                      Durability durability = Durability::synced);

}  // namespace tl
