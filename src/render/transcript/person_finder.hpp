#pragma once

#include <set>
#include <string>

#include "render/transcript/attributions.hpp"
#include "render/transcript/run.hpp"

namespace tl::transcript {

/// Finds the people that `run` identifies: by attributions, by accounts that spell a name, and by names and
/// accounts that extend one of `user_names`.
People find_people(const AgentRun& run, const std::set<std::string>& user_names);

}  // namespace tl::transcript
