#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "base/file.hpp"
#include "model/problems.hpp"
#include "storage/layout.hpp"

namespace tl::storage {

/// For each ignored session of a source, the hashes of its id and of the entry of `projects.ignore`.
using IgnoreMarks = std::set<std::pair<std::uint64_t, std::uint64_t>>;

/// The read position in one source. It is only an optimization: rereading a source stores no duplicates.
/// The exception is an `unmigrated` cursor, which prevents them.
struct Cursor {
  enum class State : std::uint8_t {
    complete,     ///< The source is ingested up to `size` and `mtime_ms`.
    pending,      ///< The source must be reread, even if its size and mtime are unchanged.
    history,      ///< The source predates the lake, and is skipped until `backfill` runs or it changes.
    unmigrated,   ///< Read up to `offset`, into rows that the migration has not matched with the source.
    json_record,  ///< The key is not a source path, and `Metadata::record` holds its JSON value.
  };

  /// Optional fields, allocated separately because most cursors have none.
  struct Metadata {
    model::ParseProblems problems;
    std::string record;
    std::string resume_token;  ///< The resume position of a reader that does not use byte offsets.
    IgnoreMarks ignore_marks;
    std::int64_t failed_change_time_ns = 0;  ///< The ctime of the source when its migration failed.
  };

  State state = State::complete;
  double mtime_ms = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::shared_ptr<const Metadata> metadata;

  static Cursor from_status(State state, const FileStatus& status, std::uint64_t offset);
  static Cursor from_json_record(std::string json);

  /// Whether `status` shows that the source is unchanged. Always false for a `pending` cursor.
  [[nodiscard]] bool matches_status(const FileStatus& status) const;
};

/// The contents of `cursors.json` and the unsaved changes to it. Not thread-safe, except that `save_frozen`
/// may run concurrently with the one thread that uses the store.
class CursorStore {
 public:
  /// Throws `Error`, with recovery advice, if the file is malformed. A missing file gives an empty store.
  explicit CursorStore(const Layout& layout);

  /// Throws `Error`, with advice, if the lake has partitions but no `cursors.json`.
  void require_file_if_lake_has_events() const;
  [[nodiscard]] bool has_file() const { return has_file_; }

  [[nodiscard]] std::optional<Cursor> find(std::string_view key) const;
  /// `visit` must not access this store.
  void for_each(const std::function<void(const std::string&, const Cursor&)>& visit) const;
  /// Removes `key` if `cursor` is empty.
  void set(const std::string& key, std::optional<Cursor> cursor);
  /// Stores `cursor` under a hash of `path`, because `path` identifies forgotten data. `find(path)` still
  /// returns it.
  void set_anonymous(const std::string& path, Cursor cursor);
  /// The key that `set_anonymous` uses.
  static std::string get_anonymous_key(std::string_view path);
  static bool is_anonymous_key(std::string_view key);
  /// Makes the next save write the file, even if there are no cursors.
  void request_creation();

  [[nodiscard]] bool has_changes() const { return !changed_.empty() || must_create_; }
  /// Snapshots the unsaved changes for `save_frozen`. Calls to the two must alternate.
  void freeze();
  void save_frozen(Disk& disk);
  /// Discards unsaved changes and rereads the file, for example after a rewrite has replaced it.
  void reload();

 private:
  using CursorChanges = std::map<std::string, std::optional<Cursor>, std::less<>>;

  [[noreturn]] void throw_invalid_file(std::string_view problem) const;

  [[nodiscard]] std::optional<Cursor> find_by_key(std::string_view key) const;

  const Layout layout_;
  bool has_anonymous_keys_ = false;
  bool has_file_ = false;
  bool must_create_ = false;
  bool must_save_ = false;
  CursorChanges changed_;
  std::map<std::string, Cursor, std::less<>> frozen_;  // All cursors as of the last `freeze`.
};

}  // namespace tl::storage
