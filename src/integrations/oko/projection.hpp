#pragma once

#include "config/settings/settings.hpp"
#include "storage/projection.hpp"

// Oko is an optional transcript indexer. It imports one file for each session from `exports/oko/`.
namespace tl::oko {

/// With `Export::off`, no file is written, but a file that contains removed text is still deleted.
enum class Export { off, on };

/// The result lives as long as the process.
const storage::Projection& get_projection(Export oko_export);
const storage::Projection& get_projection(const Settings& settings);

}  // namespace tl::oko
