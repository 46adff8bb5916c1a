#pragma once

#include <string_view>
#include <vector>

#include "mask/names.hpp"

namespace tl::mask::shell {

/// Classifies the name of a variable, a field or an entry of a secret store: `DB_PASSWORD`, `prod/api-key`.
NameSensitivity classify_identifier(std::string_view name);

/// Returns how strongly `path` implies that the whole file is one secret. Source and configuration files
/// have sensitivity `none`.
NameSensitivity classify_path(std::string_view path);

/// Returns whether `name` denotes something that is stored next to a secret: `username`, `CLIENT_ID`.
bool is_metadata_name(std::string_view name);

/// Returns whether `name` denotes the payload of a record without describing it: `value`, `SecretString`.
bool is_payload_name(std::string_view name);

/// Returns `name` if a finding can report it, otherwise an empty view. A name is stored unmasked, so it must
/// not be a sentinel byte or an operand that could itself be a password.
std::string_view filter_reported_name(std::string_view name);

/// Returns the part of `path` after its last separator.
std::string_view get_base_name(std::string_view path);

/// Returns the names in a query or a script, such as `db` and `api-key` in `.db["api-key"]`.
std::vector<std::string_view> split_identifiers(std::string_view expression);

/// Returns the name of the field that a jq, JMESPath, JSONPath or template `expression` selects, or an empty
/// view if it selects the whole input.
std::string_view find_selected_field(std::string_view expression);

}  // namespace tl::mask::shell
