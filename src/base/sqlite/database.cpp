#include "base/sqlite/database.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/sqlite/library.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace tl::sqlite {
namespace {

constexpr int kLockTimeoutMs = 500;

enum class JournalState { rollback_journal, wal_in_use, wal_without_index, wal_closed };

struct flock make_lock_range(short type, off_t start, off_t length) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return range;
}

// The last writer to close deletes the -wal file, and SQLite would then recreate it for this connection. A
// shared lock prevents the deletion, so it is acquired before the check that determines the state.
JournalState detect_journal_state(const File& file) {
  constexpr off_t kSharedLockStart = 0x4000'0002;
  constexpr off_t kSharedLockLength = 510;
  const std::string resolved_path = resolve_database_path(file.get_path());
  struct flock shared_lock = make_lock_range(F_RDLCK, kSharedLockStart, kSharedLockLength);
  for (int waited_ms = 0; waited_ms < kLockTimeoutMs && exists(resolved_path + "-wal"); ++waited_ms) {
    if (::fcntl(file.get_fd(), F_SETLK, &shared_lock) == 0 || (errno != EAGAIN && errno != EACCES)) break;
    sleep_for(1);
  }
  if (exists(resolved_path + "-wal"))
    return exists(resolved_path + "-shm") ? JournalState::wal_in_use : JournalState::wal_without_index;
  constexpr std::uint64_t kReadVersionOffset = 19;
  return file.read_at(kReadVersionOffset, 1) == "\2" ? JournalState::wal_closed
                                                     : JournalState::rollback_journal;
}

// Without these parameters, even a read-only connection creates the -wal and -shm files and writes to the
// latter.
std::string_view get_uri_parameters(JournalState state) {
  switch (state) {
    case JournalState::wal_in_use: return "?readonly_shm=1";
    case JournalState::wal_without_index: return "?vfs=unix-none";
    case JournalState::wal_closed: return "?immutable=1";
    default: return "";
  }
}

// A commit triggers a file notification when it writes the -wal file, but becomes visible only after the
// writer updates the index in the -shm file, which triggers none. The writer locks `kWriteLockByte` of that
// file until then.
void wait_for_commit(const std::string& path) {
  constexpr off_t kWriteLockByte = 120;
  constexpr int kCommitTimeoutMs = 50;
  const Fd shm_fd(::open((resolve_database_path(path) + "-shm").c_str(), O_RDONLY | O_CLOEXEC));
  for (int waited_ms = 0; shm_fd && waited_ms < kCommitTimeoutMs; ++waited_ms) {
    struct flock lock = make_lock_range(F_RDLCK, kWriteLockByte, 1);
    if (::fcntl(shm_fd.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return;
    sleep_for(1);
  }
}

std::string build_uri(const std::string& path, JournalState state) {
  const std::string escaped =
      replace_all(replace_all(replace_all(to_absolute_path(path), "%", "%25"), "?", "%3F"), "#", "%23");
  return concat({"file:", escaped, get_uri_parameters(state)});
}

std::string_view describe_error_code(int code) {
  if (code == SQLITE_READONLY_ROLLBACK) return "an interrupted transaction has not been rolled back";
  switch (code & 0xFF) {
    case SQLITE_CORRUPT: return "the database is corrupt or partially written";
    case SQLITE_NOTADB: return "the file is not an SQLite database";
    default: return "";
  }
}

}  // namespace

std::string resolve_database_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved_path(::realpath(path.c_str(), nullptr), std::free);
  return resolved_path ? resolved_path.get() : path;
}

Database::Database(std::string path) : file_(std::move(path)), handle_(nullptr, get_library().close_v2) {
  // Retry while a newly started writer builds the WAL index, which this read-only connection cannot do.
  const auto is_transient_error = [&](int result) {
    return result != SQLITE_OK && ((result & 0xFF) == SQLITE_READONLY || was_modified());
  };
  int result = connect();
  for (int waited_ms = 0; is_transient_error(result) && waited_ms < kLockTimeoutMs; waited_ms += 10) {
    sleep_for(10);
    result = connect();
  }
  check_result(result);
}

int Database::connect() {
  const Library& api = get_library();
  handle_.reset();
  const FileStatus initial_status = file_.get_status();
  const JournalState state = detect_journal_state(file_);
  const bool is_unlocked = state == JournalState::wal_closed || state == JournalState::wal_without_index;
  unlocked_file_status_ = is_unlocked ? std::optional(initial_status) : std::nullopt;
  if (state == JournalState::wal_in_use) wait_for_commit(file_.get_path());

  const int open_result = api.open_v2(build_uri(file_.get_path(), state).c_str(), std::out_ptr(handle_),
                                      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  check_result(open_result);
  check_result(api.db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr));
  check_result(api.busy_timeout(handle_.get(), kLockTimeoutMs));
  const auto execute = [&](const char* sql) {
    return api.exec(handle_.get(), sql, nullptr, nullptr, nullptr);
  };
  // Exclusive locking mode keeps the WAL index in memory instead of in a -shm file.
  if (state == JournalState::wal_without_index) check_result(execute("PRAGMA locking_mode = EXCLUSIVE"));
  return execute("BEGIN; SELECT count(*) FROM sqlite_master");
}

bool Database::has_table(std::string_view name) const {
  return prepare("SELECT 1 FROM sqlite_master WHERE type IN ('table', 'view') AND name = ?")
      .bind_parameters(name)
      .step();
}

bool Database::has_column(std::string_view table, std::string_view column) const {
  return prepare("SELECT 1 FROM pragma_table_info(?) WHERE name = ?").bind_parameters(table, column).step();
}

bool Database::was_modified() const {
  return unlocked_file_status_ && file_.get_status() != unlocked_file_status_;
}

void Database::check_result(int result) const {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const int code = get_library().extended_errcode(handle_.get());
  if (std::ranges::contains(std::array{SQLITE_BUSY, SQLITE_LOCKED, SQLITE_PROTOCOL}, code & 0xFF)) {
    throw FileLockedError(
        concat({"cannot read ", file_.get_path(), ": the database is locked by another process"}));
  }
  const std::string_view cause = describe_error_code(code);
  throw Error(concat(
      {"cannot read ", file_.get_path(), ": ", get_non_empty(cause, get_library().errmsg(handle_.get()))}));
}

Statement::Statement(const Database& database, std::string_view sql)
    : database_(&database), handle_(nullptr, get_library().finalize) {
  database.check_result(get_library().prepare_v2(
      database.handle_.get(), sql.data(), static_cast<int>(sql.size()), std::out_ptr(handle_), nullptr));
}

void Statement::reset() { get_library().reset(handle_.get()); }

void Statement::bind(int index, std::int64_t value) {
  database_->check_result(get_library().bind_int64(handle_.get(), index, value));
}

void Statement::bind(int index, std::string_view value) {
  // A null pointer would bind NULL.
  database_->check_result(get_library().bind_text(handle_.get(), index, value.empty() ? "" : value.data(),
                                                  static_cast<int>(value.size()), SQLITE_TRANSIENT));
}

bool Statement::step() {
  const int result = get_library().step(handle_.get());
  database_->check_result(result);
  return result == SQLITE_ROW;
}

bool Statement::is_null(int column) const {
  return get_library().column_type(handle_.get(), column) == SQLITE_NULL;
}

std::int64_t Statement::get_integer(int column) const {
  return get_library().column_int64(handle_.get(), column);
}
double Statement::get_number(int column) const { return get_library().column_double(handle_.get(), column); }

// Reading the column as a blob avoids the copy that SQLite makes to null-terminate text.
std::string_view Statement::get_text(int column) const {
  const auto* const bytes = static_cast<const char*>(get_library().column_blob(handle_.get(), column));
  return {bytes, static_cast<std::size_t>(get_library().column_bytes(handle_.get(), column))};
}

}  // namespace tl::sqlite
