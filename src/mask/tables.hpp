#pragma once

#include <string_view>

#include "mask/bindings.hpp"
#include "mask/findings.hpp"
#include "mask/names.hpp"

namespace tl::mask {

/// Locates the cell after the `|` at `delimiter_position`, unless that separates alternatives of a pattern.
Binding parse_next_cell(std::string_view text, const SecretName& name, std::size_t delimiter_position);

/// If `name` is a column header of a Markdown, SQL or CSV table, finds the secrets in that column.
void find_column_secrets(std::string_view text, const SecretName& name, SecretFindings& findings);

}  // namespace tl::mask
