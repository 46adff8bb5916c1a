#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"

struct sqlite3;
struct sqlite3_stmt;

// Read-only access to another program's SQLite database. Every failure throws `Error` with the path and the
// cause.
namespace tl::sqlite {

/// Resolves the symbolic links in `path`. The -wal and -shm files are in the directory of the resolved path.
std::string resolve_database_path(const std::string& path);

class Database;

/// A prepared statement. It must not outlive its database.
class Statement {
 public:
  /// Resets the statement and binds `values` to its `?` parameters.
  template <class... Values>
  Statement& bind_parameters(const Values&... values) {
    reset();
    int index = 0;
    (bind(++index, values), ...);
    return *this;
  }

  /// Advances to the next row. Returns false if there is none.
  bool step();

  // Accessors for the current row. `column` is zero-based. NULL converts to zero or an empty string.
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t get_integer(int column) const;
  [[nodiscard]] double get_number(int column) const;
  /// The result is valid until the next `step`, and may contain invalid UTF-8.
  [[nodiscard]] std::string_view get_text(int column) const;

 private:
  friend class Database;
  Statement(const Database& database, std::string_view sql);

  void reset();
  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view value);

  const Database* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// A consistent snapshot of a database. Not thread-safe. It modifies and creates no file. Keep it
/// short-lived: while it is open, the database's owner cannot truncate the write-ahead log.
class Database {
 public:
  explicit Database(std::string path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() = default;

  [[nodiscard]] Statement prepare(std::string_view sql) const { return {*this, sql}; }
  [[nodiscard]] bool has_table(std::string_view name) const;
  [[nodiscard]] bool has_column(std::string_view table, std::string_view column) const;

  /// Whether the file changed during an unlocked read, in which case the results may be inconsistent. A
  /// WAL-mode database with no open connection is read unlocked, because locking it would create -wal and
  /// -shm files.
  [[nodiscard]] bool was_modified() const;

 private:
  friend class Statement;
  int connect();
  void check_result(int result) const;

  File file_;  // Declared first so that it is closed last: closing it releases the POSIX locks of `handle_`.
  std::optional<FileStatus> unlocked_file_status_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace tl::sqlite
