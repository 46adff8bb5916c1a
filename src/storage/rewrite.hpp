#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "storage/partition_file.hpp"
#include "storage/writer.hpp"

// Replaces several lake files atomically. The new contents are staged under `staging/rewrite/files/`, where
// an empty file marks a deletion. Creating `staging/rewrite/committed` commits the transaction:
//
//   {"removes_text":BOOLEAN,"sessions":[SESSION_KEY...]}
//
// Recovery, in this process or in the next writer, completes a committed transaction and discards the staged
// files of an uncommitted one.
namespace tl::storage {

/// A buffered file that is written sequentially and is not synced.
class StagingFile {
 public:
  StagingFile(Disk& disk, std::string path) : disk_(disk), path_(std::move(path)) {}

  void write(std::string_view bytes);
  /// Writes the first `size` bytes of `file`.
  void copy_prefix(const PartitionFile& file, std::uint64_t size);
  /// Writes the buffer. Creates the file even if it is empty.
  void flush();

 private:
  Disk& disk_;
  std::string path_;
  std::string buffer_;
};

class RewriteTransaction {
 public:
  enum class Kind {
    only_appends,  ///< Each staged file starts with the contents of the file that it replaces.
    removes_text,  ///< The catalog is rebuilt, and the caches and all temporary files are deleted.
  };

  struct CommitRecord {
    Kind kind{};
    std::set<SessionKey> sessions;  ///< The sessions from which text was removed.
  };

  /// `writer` must be refreshed, and must hold its lease for the lifetime of the transaction.
  explicit RewriteTransaction(Writer& writer);
  RewriteTransaction(const RewriteTransaction&) = delete;
  RewriteTransaction& operator=(const RewriteTransaction&) = delete;
  ~RewriteTransaction();

  /// Starts the replacement of `path`: a partition, the ledger, `cursors.json` or `lake.json`. Thread-safe.
  [[nodiscard]] StagingFile create_staging_file(const std::string& path) const;
  /// Moves the staged files, which must be flushed, to their final paths, and refreshes the writer.
  void commit(const CommitRecord& commit_record);
  /// Like `commit` with `Kind::removes_text`, at a cost proportional to the staged partitions. They must
  /// differ from the old ones only in text that the catalog does not depend on. `purge_caches` must remove
  /// the cached data of replaced partitions. If this call does not complete, recovery treats it as a
  /// `commit`.
  void commit_incrementally(const std::set<SessionKey>& sessions, const std::function<void()>& purge_caches);

  static std::string get_staging_path(const Layout& layout, const std::string& path);
  /// Whether a rewrite is committed but not yet finalized.
  static bool is_pending(const Layout& layout);

  /// Called by recovery. Moves the staged files of a pending rewrite to their final paths, or discards those
  /// of an uncommitted one.
  static std::optional<CommitRecord> apply_pending(Writer& writer);
  /// Called by recovery once the catalog and the projection match the new partitions. Removes the commit
  /// record.
  static void finalize(Writer& writer);

 private:
  void write_commit_record(const CommitRecord& commit_record);

  Writer& writer_;
};

}  // namespace tl::storage
