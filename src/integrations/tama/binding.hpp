#pragma once

#include <optional>
#include <string>

#include "storage/writer.hpp"

// Tama deletes a segment once it is acknowledged, so only one lake may acknowledge. The file `bound-lake`,
// beside the ready directory, holds that lake's path.
namespace tl::tama {

/// How ingest handles Tama's segments.
enum class Mode {
  bind,          ///< Stores and acknowledges them, unless another lake is bound to them.
  keep_binding,  ///< Stores them, and acknowledges them only if this lake is bound already.
  store_only,
  skip,
};

/// Binds the lake if `mode` allows it. Returns nothing if the lake is bound, and otherwise a warning that
/// explains why it must not acknowledge.
std::optional<std::string> bind_to_segments(storage::Writer& writer, const std::string& ready_directory,
                                            const std::string& home_directory, Mode mode);

}  // namespace tl::tama
