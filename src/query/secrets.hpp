#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "query/filter.hpp"
#include "query/sql/database.hpp"

namespace tl::query {

enum class SecretScope {
  actionable,  ///< Omits secrets that have low confidence or are resolved.
  all,
};

/// Selects from `masked_secrets`, counting only the events that match `filter`. Rows are ordered by
/// confidence, then by `last_seen` descending.
sql::SelectQuery make_secrets_query(const ListFilter& filter, SecretScope scope);
/// Returns one row that counts the secrets outside `SecretScope::actionable`, as `low` and `resolved`.
sql::SelectQuery make_hidden_secrets_query(const ListFilter& filter);
/// Combines both queries in one scan. Its row has `low`, `resolved`, and up to `limit` rows as `secrets`.
sql::SelectQuery make_secrets_report_query(const ListFilter& filter, SecretScope scope,
                                           std::optional<std::size_t> limit);

/// Records `status` ("rotated", "harmless" or "open") for each of `id_prefixes`, and returns the secrets'
/// `id`, `kind`, `name`, `account` and new `status`. Throws `Error`, and records nothing, unless each prefix
/// identifies one secret.
sql::ResultSet resolve_secrets(Disk& disk, const storage::Layout& layout,
                               std::span<const std::string> id_prefixes, std::string_view status);

}  // namespace tl::query
