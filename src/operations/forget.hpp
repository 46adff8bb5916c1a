#pragma once

#include <string>

#include "operations/lake_editor.hpp"

namespace tl::operations {

/// Selects either one session or one project.
struct ForgetTarget {
  std::string session;  ///< A session id or an id prefix.
  std::string runtime;  ///< The runtime of `session`; empty matches any runtime.
  std::string project;  ///< An absolute path.
};

/// Removes the events and labels of `target`, including its sub-agents and hook decisions, and writes
/// tombstones to the ledger so that they are not ingested again. Throws `Error` if the lake has neither rows
/// nor a tombstone for `target`.
EditReport forget_target(Disk& disk, const storage::Layout& layout, const Settings& settings,
                         const ForgetTarget& target, EditMode mode);

/// Initializes the new lake `destination` with the tombstones and the machine name of the lake `source`.
void copy_tombstones(Disk& disk, const storage::Layout& source, const storage::Layout& destination,
                     const Settings& settings);

}  // namespace tl::operations
