#pragma once

#include <span>
#include <string>

#include "render/transcript/public_review.hpp"
#include "render/transcript/run.hpp"

namespace tl::transcript {

/// Normalizes `run`, which must not be normalized yet, and removes everything that the rule's
/// `omission_descriptions` key lists. Each row retains only its type, kind, text, tool, model, token counts,
/// and error and inherited flags. Also removes `redactions`, and throws `Error` if one is blank.
PublicReview make_public(AgentRun& run, std::span<const std::string> redactions = {});

/// Returns one sentence that lists what a public view omits.
std::string format_omission_notice();

}  // namespace tl::transcript
