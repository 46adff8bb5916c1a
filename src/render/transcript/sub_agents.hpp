#pragma once

#include <deque>

#include "render/transcript/thread.hpp"

namespace tl::transcript {

/// Attaches each thread except the first (the main thread) to the call that started it. Few logs record that
/// call, so it is inferred from, in order: a result that names the sub-agent, an argument equal to its task,
/// and a call that was running when it started. If none matches, the thread is attached to the end of the
/// turn in which it started.
void attach_sub_agents(std::deque<AgentThread>& threads);

}  // namespace tl::transcript
