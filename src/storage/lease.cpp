#include "storage/lease.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/disk.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace tl::storage {
namespace {

constexpr std::size_t kLockFieldBytes = 64;

std::string get_lock_path(const Layout& layout, std::string_view name) {
  return layout.get_path(concat({"locks/", name}));
}

// Returns an empty string if `ps` is not installed.
std::string get_process_start_time(std::int64_t pid) {
  const auto ps_path = find_program("ps").or_else([] { return find_program("/bin/ps"); });
  return ps_path ? std::string(
                       trim(run_captured({*ps_path, "-o", "lstart=", "-p", std::to_string(pid)}).stdout_text))
                 : "";
}

// Validates the root here because every change to a lake first constructs a `FileLock`.
DirectoryPin pin_root(const Layout& layout) {
  require_no_unrelated_files(layout);
  return DirectoryPin(layout.get_root());
}

off_t get_field_offset(FileLock::Field field) {
  return static_cast<off_t>(std::to_underlying(field) * kLockFieldBytes);
}

}  // namespace

void require_lake_exists(const Layout& layout) {
  if (exists(layout.get_cursors_path()) || is_directory(layout.get_events_directory())) return;
  throw IoError(ENOENT,
                tl::format("the lake {} was moved or deleted while in use; restore it, or restart with "
                           "--data-dir set to its new path",
                           layout.get_root()));
}

FileLock::FileLock(const Layout& layout, std::string_view name)
    : layout_(layout), root_pin_(pin_root(layout)), path_(get_lock_path(layout, name)) {
  if (is_directory(layout.get_root())) open();
}

void FileLock::open() {
  Disk::get_default().make_directories(std::string(get_parent_path(path_)));
  fd_ = Fd(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  struct stat status{};
  if (!fd_ || ::fstat(fd_.get(), &status) != 0) throw IoError("open", path_, errno);
  inode_ = status.st_ino;
}

bool FileLock::acquire(Millis timeout_ms) {
  // Reopen the lock file if it was replaced, as by restoring a backup: locking an unlinked file excludes no
  // other process.
  if (!fd_ || get_file_status(path_).value_or(FileStatus{}).inode != inode_) {
    require_lake_exists(layout_);
    open();
  }
  const Millis deadline = monotonic_now() + timeout_ms;
  while (::flock(fd_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) throw IoError("lock", path_, errno);
    if (monotonic_now() >= deadline) return false;
    sleep_for(1);
  }
  return true;
}

void FileLock::release() { ::flock(fd_.get(), LOCK_UN); }

Fd FileLock::duplicate_inheritable_fd() const { return Fd(::dup(fd_.get())); }

std::string FileLock::read_field(Field field) const {
  std::string text(kLockFieldBytes, ' ');
  if (::pread(fd_.get(), text.data(), text.size(), get_field_offset(field)) < 0)
    throw IoError("read", path_, errno);
  return std::string(trim(text));
}

void FileLock::write_field(Field field, std::string_view text) {
  std::string padded(text);
  padded.resize(kLockFieldBytes, ' ');
  if (::pwrite(fd_.get(), padded.data(), padded.size(), get_field_offset(field)) < 0)
    throw IoError("write", path_, errno);
}

bool FileLock::is_held(const Layout& layout, std::string_view name) {
  const auto file = File::open_if_present(get_lock_path(layout, name));
  if (!file || ::flock(file->get_fd(), LOCK_SH | LOCK_NB) == 0) return false;
  if (errno != EWOULDBLOCK) throw IoError("lock", file->get_path(), errno);
  return true;
}

WriterLease::WriterLease(const Layout& layout)
    : layout_(layout),
      writer_token_(generate_random_hex(16)),
      queue_lock_(layout, "writer-queue"),
      writer_lock_(layout, "writer") {}

WriterLease::Guard::Guard(WriterLease& lease, Millis timeout_ms) : lease_(lease) {
  const std::scoped_lock guard(lease_.mutex_);
  if (lease_.guard_count_ == 0) lease_.acquire(timeout_ms);
  ++lease_.guard_count_;
}

WriterLease::Guard::~Guard() {
  const std::scoped_lock guard(lease_.mutex_);
  if (--lease_.guard_count_ == 0) lease_.writer_lock_.release();
}

void WriterLease::acquire(Millis timeout_ms) {
  const Millis deadline = monotonic_now() + timeout_ms;
  while (const auto holder = find_live_legacy_writer(layout_)) {
    if (monotonic_now() >= deadline) throw BusyError(tl::format("state writer lock is held by {}", *holder));
    sleep_for(50);
  }
  bool is_acquired = false;
  try {
    is_acquired =
        queue_lock_.acquire(deadline - monotonic_now()) && writer_lock_.acquire(deadline - monotonic_now());
  } catch (...) {
    queue_lock_.release();
    throw;
  }
  queue_lock_.release();
  if (!is_acquired) {
    throw BusyError(tl::format(
        "state writer lock is held by another transcript-lake process: timed out after {} ms waiting for {}",
        timeout_ms, get_lock_path(layout_, "writer")));
  }
}

bool WriterLease::update_writer_token() {
  const std::scoped_lock guard(mutex_);
  if (writer_lock_.read_field(FileLock::Field::owner_token) == writer_token_) return false;
  writer_lock_.write_field(FileLock::Field::owner_token, writer_token_);
  return true;
}

bool WriterLease::has_unconfirmed_sync() {
  const std::scoped_lock guard(mutex_);
  return !writer_lock_.read_field(FileLock::Field::sync_state).empty();
}

void WriterLease::set_unconfirmed_sync(bool is_unconfirmed) {
  const std::scoped_lock guard(mutex_);
  writer_lock_.write_field(FileLock::Field::sync_state, is_unconfirmed ? "syncing" : "");
}

std::optional<std::string> find_live_legacy_writer(const Layout& layout) {
  const auto text = read_file_if_present(layout.get_path("stream.lock/owner.json"));
  if (!text) return std::nullopt;
  json::Parser parser;
  const json::Value owner = parser.parse(*text);
  const std::int64_t pid = owner["pid"].get_integer();
  if (pid <= 0 || pid > INT32_MAX || (::kill(static_cast<pid_t>(pid), 0) != 0 && errno != EPERM))
    return std::nullopt;
  // Process ids are reused and hosts are renamed, so prefer comparing start times when both are available.
  const std::string_view recorded_start_time = trim(owner["started"].get_text());
  const std::string actual_start_time = recorded_start_time.empty() ? "" : get_process_start_time(pid);
  const bool is_alive = actual_start_time.empty() ? owner["host"].get_text() == get_host_name()
                                                  : actual_start_time == recorded_start_time;
  if (!is_alive) return std::nullopt;
  return tl::format("{} pid {}", owner["host"].get_text(), pid);
}

}  // namespace tl::storage
