#pragma once

#include <cstddef>
#include <string_view>

namespace tl::mask {

/// Returns whether the format of `value` identifies it as public: a content or account address, a GitHub node
/// id, an OAuth client id or a publishable key.
bool is_public_id(std::string_view value);

/// Returns what the base64 text at `begin` encodes, judged by its first bytes and the text before it:
/// "image", "public-key", "certificate", "digest", "signature" or "encrypted". Returns an empty view if
/// unknown. `name` is the name that the text is assigned to, or empty.
std::string_view identify_encoded_data(std::string_view text, std::size_t begin, std::string_view name);

}  // namespace tl::mask
