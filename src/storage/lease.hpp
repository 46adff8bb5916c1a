#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/time.hpp"
#include "storage/layout.hpp"

namespace tl::storage {

/// Another process holds a lock.
class BusyError : public Error {
 public:
  using Error::Error;
};

/// An exclusive lock on a file in `locks/`, released when the process exits. The first instance creates the
/// lake root; while any instance exists, the process never recreates a deleted root.
class FileLock {
 public:
  FileLock(const Layout& layout, std::string_view name);

  /// Returns whether the lock was acquired within `timeout_ms`. Throws `IoError` if the lake was moved or
  /// deleted.
  bool acquire(Millis timeout_ms = 0);
  void release();
  /// A child process spawned while the returned descriptor is open inherits it, and holds the lock until it
  /// exits.
  [[nodiscard]] Fd duplicate_inheritable_fd() const;

  /// The fixed-size text fields in the lock file, written by the latest holder.
  enum class Field : std::uint8_t { owner_token, sync_state };
  [[nodiscard]] std::string read_field(Field field) const;
  void write_field(Field field, std::string_view text);

  /// Whether any process currently holds the lock `name`. Creates no files.
  static bool is_held(const Layout& layout, std::string_view name);

 private:
  void open();

  Layout layout_;
  DirectoryPin root_pin_;
  std::string path_;
  Fd fd_;
  std::uint64_t inode_ = 0;
};

/// The exclusive lock for changing a lake's events, cursors and projection. Threads of one process share it.
class WriterLease {
 public:
  /// How long a command waits for another writer before it fails.
  static constexpr Millis kDefaultTimeout = 2 * kSecond;

  /// Holds the lease until it is destroyed.
  class Guard {
   public:
    /// Throws `BusyError` if another writer, including Transcript Lake 0.x, still holds the lease after
    /// `timeout_ms`.
    explicit Guard(WriterLease& lease, Millis timeout_ms = kDefaultTimeout);
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard();

   private:
    WriterLease& lease_;
  };

  explicit WriterLease(const Layout& layout);

  /// Writes `writer_token_` to the lock file before a change, so that other writers reload their cached
  /// state. Returns true if the file held a different token, which means that another writer may have changed
  /// the lake.
  bool update_writer_token();

  /// Whether the last sync of any writer failed or never returned. The flag is set before each sync, since a
  /// failed disk may accept no further writes. Like the page cache, it need not survive a reboot.
  bool has_unconfirmed_sync();
  void set_unconfirmed_sync(bool is_unconfirmed);

 private:
  void acquire(Millis timeout_ms);

  const Layout layout_;
  const std::string writer_token_;

  std::mutex mutex_;     // Guards the members below.
  FileLock queue_lock_;  // Held while waiting, so that a busy stream cannot starve the waiter.
  FileLock writer_lock_;
  int guard_count_ = 0;
};

/// Throws `IoError` if the root of a previously opened lake has neither cursors nor events.
void require_lake_exists(const Layout& layout);

/// Returns "HOST pid PID" for the owner of the 0.x lock, `stream.lock/owner.json`, if that process is alive.
std::optional<std::string> find_live_legacy_writer(const Layout& layout);

}  // namespace tl::storage
