#pragma once

#include <memory>
#include <string>

#include "adapters/adapter.hpp"

namespace tl::adapters::pi {

/// Opens a session file of pi or of its fork omp: a header, followed by a tree of entries.
std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out);

}  // namespace tl::adapters::pi
