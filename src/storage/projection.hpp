#pragma once

#include <set>
#include <span>
#include <string>

#include "storage/catalog/catalog.hpp"
#include "storage/row_buffer.hpp"

namespace tl::storage {

class Writer;

/// Whether rows extend their threads or fill a gap in the sequence numbers.
enum class RowPosition { at_end, in_gap };

/// One derived file for each conversation, written in the same commit as the partitions. The catalog records
/// each file's `ProjectionState`, and recovery marks it stale when it replays rows of that session.
///
/// `Writer` calls these functions while it holds the lease. They must pass each path that they change to
/// `Writer::schedule_sync`.
class Projection {
 public:
  virtual ~Projection() = default;

  /// Returns the function that encodes a row for this projection, or null if no files are to be written.
  [[nodiscard]] virtual RowBuffer::Projector get_projector() const = 0;

  /// Called after `rows` are appended. `partition_paths` has one path for each of `rows.get_ranges()`.
  virtual void append(Writer& writer, const RowBuffer& rows, std::span<const std::string> partition_paths,
                      RowPosition position) const = 0;
  /// Puts the rows that `append` wrote out of order into the order of a rebuild.
  virtual void sort_files(Writer& writer) const = 0;

  /// Called by recovery after text was removed from `sessions`. Deletes every file that may contain the text
  /// and that `reconcile` will not replace.
  virtual void purge(Writer& writer, const std::set<SessionKey>& sessions) const = 0;
  /// Called at the end of recovery. Makes the files consistent with the partitions.
  virtual void reconcile(Writer& writer) const = 0;
};

}  // namespace tl::storage
