#pragma once

#include <string>
#include <string_view>

#include "adapters/adapter.hpp"

// Tama's hook decisions. Tama writes closed segments to the ready directory. This adapter reads the two
// legacy logs, and only while that directory does not exist.
namespace tl::adapters {

extern const Adapter kHooks;

std::string get_ready_directory(const HomeEnvironment& home);
bool is_hook_log(std::string_view path);

/// Returns a string verbatim, a number as decimal text, and an empty string for any other `value`.
std::string format_identifier(json::Value value);

}  // namespace tl::adapters
