#pragma once

#include <cstdint>

#include "base/key_map.hpp"
#include "model/stored_row.hpp"
#include "operations/migrate/row_patch.hpp"

// A legacy row is one that Transcript Lake 0.x wrote (format 0). It has no `event_id` until the migration
// converts it, and then one that no source has.
namespace tl::operations {

/// Adds the fields that format 0 rows lack: an event id, a UTC timestamp, a usage key and `extra.masked`.
/// `renumber_threads` adds `seq`. Use one instance per partition.
class LegacyRowConverter {
 public:
  /// `partition` is the path relative to the lake root, so every copy of a lake derives the same ids.
  explicit LegacyRowConverter(std::string_view partition) : partition_(partition) {}

  /// Must be called for each row without an id, in file order.
  void convert_row(const model::StoredRow& row, RowPatch& patch);

 private:
  std::string_view partition_;
  KeyMap<std::uint32_t> occurrence_counts_;
};

/// Gives each row of a partition the id under which it is published. A legacy row gets one that starts with
/// `old-`, which `spark/once.sql` recognizes, and that is the same before and after `remask` or the
/// migration.
class PublishedIdGenerator {
 public:
  explicit PublishedIdGenerator(std::string_view partition_name) : partition_name_(partition_name) {}

  /// Must be called for each row, in file order.
  std::string generate_id(const model::StoredRow& row);

 private:
  std::string_view partition_name_;
  KeyMap<std::uint32_t> occurrence_counts_;
};

}  // namespace tl::operations
