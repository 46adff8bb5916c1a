#pragma once

#include <string>
#include <string_view>

#include "render/transcript/run.hpp"

namespace tl::transcript {

/// Replaces the volatile parts of each step's text and details: ids, the working directory, temporary names
/// and the client's timing lines. Other row fields are unchanged.
void normalize_run(AgentRun& run);

/// Returns the home directory that contains `path`, or "" if there is none. Does not access the file system.
std::string_view find_home_directory(std::string_view path);

}  // namespace tl::transcript
