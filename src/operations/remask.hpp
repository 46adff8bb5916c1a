#pragma once

#include "operations/lake_editor.hpp"

namespace tl::operations {

/// Applies the current built-in masking rules and `settings.masking` to all data in the lake.
EditReport remask_lake(Disk& disk, const storage::Layout& layout, const Settings& settings, EditMode mode);

}  // namespace tl::operations
