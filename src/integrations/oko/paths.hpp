#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/catalog/catalog.hpp"
#include "storage/layout.hpp"

namespace tl::oko {

std::string get_directory(const storage::Layout& layout);
std::string get_file_path(const storage::Layout& layout, std::string_view runtime, std::string_view session);

/// Returns the session key in the name of the Oko file `path`, or nothing if the name has another form.
std::optional<storage::SessionKey> parse_session_key(std::string_view path);

/// Lists the conflict copies (storage/conflict_copies.hpp) of Oko files.
std::vector<std::string> list_copies(const storage::Layout& layout);

}  // namespace tl::oko
