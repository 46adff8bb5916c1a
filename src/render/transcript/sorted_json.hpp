#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace tl::transcript {

/// Called with the `text` of each key, string and number. Returns true to replace it with the string
/// `edited`. `name` is the key of the enclosing member, and is empty if `text` is itself a key.
using ScalarEdit = std::function<bool(std::string_view name, std::string_view text, std::string& edited)>;

/// Returns compact JSON with sorted object keys, so that equal values serialize identically.
std::string serialize_sorted_json(json::Value value, const ScalarEdit& edit = {});

}  // namespace tl::transcript
