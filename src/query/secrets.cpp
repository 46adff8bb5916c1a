#include "query/secrets.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "query/conditions.hpp"
#include "query/sql/syntax.hpp"
#include "storage/resolutions.hpp"

namespace tl::query {
namespace {

constexpr std::string_view kSecretOrder =
    "list_position(['high', 'medium', 'low'], confidence), last_seen DESC, fingerprint, kind, name, id";
constexpr std::string_view kHiddenSecretCounts =
    "count(*) FILTER (confidence = 'low' AND status IN ('open', 'reopened')) AS low,\n"
    "  count(*) FILTER (status IN ('rotated', 'harmless')) AS resolved";
constexpr std::string_view kGuessableIdPrefix = "g-";
constexpr std::size_t kMinSecretIdDigits = 4;
constexpr std::size_t kSecretIdDigits = 8;

std::string make_secrets_relation(const ListFilter& filter) {
  const std::string condition = concat({make_runtime_project_condition(filter), " AND ",
                                        sql::TimeWindow{filter.since, filter.until}.to_sql_condition("ts")});
  return concat(
      {"(", sql::ViewSet::get_built_in().substitute_input("masked_secrets", "event_condition", condition),
       ")"});
}

std::string_view get_scope_condition(SecretScope scope) {
  return scope == SecretScope::all ? "true" : "confidence <> 'low' AND status IN ('open', 'reopened')";
}

std::string normalize_secret_id(std::string_view id_prefix) {
  std::string id = to_ascii_lowercase(trim(id_prefix));
  if (id == "00000000") {
    throw Error(
        "all guessable values share the fingerprint 00000000; pass the id that 'transcript-lake secrets' "
        "lists, which starts with g-");
  }
  const std::string_view digits =
      std::string_view(id).substr(id.starts_with(kGuessableIdPrefix) ? kGuessableIdPrefix.size() : 0);
  if (digits.size() < kMinSecretIdDigits || digits.size() > kSecretIdDigits ||
      digits.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    throw Error(tl::format("invalid secret id '{}': expected {} to {} hex digits, optionally after {}",
                           term::to_single_line(id_prefix), kMinSecretIdDigits, kSecretIdDigits,
                           kGuessableIdPrefix));
  }
  return id;
}

// A resolution covers all events that the lake has, because a later rule or a migration may find the value
// in more of them. A timestamp in the future counts only if it is the secret's own.
sql::ResultSet query_resolution_targets(const storage::Layout& layout, std::span<const std::string> ids) {
  return sql::run_select(layout,
                         {tl::format("SELECT id, kind, name, account, epoch_ms(greatest(last_seen,\n"
                                     "  least((SELECT max(last_ts) FROM activity), {}))) AS covers_until\n"
                                     "FROM masked_secrets\n"
                                     "WHERE list_bool_or(list_transform({}, lambda p: starts_with(id, p)))\n"
                                     "ORDER BY id",
                                     sql::make_timestamp_literal(now()), sql::make_list_literal(ids))});
}

json::Value find_unique_secret(const sql::ResultSet& secrets, std::string_view id_prefix) {
  json::Value match;
  std::vector<std::string> matching_ids;
  for (const json::Value secret : secrets) {
    if (!secret["id"].get_text().starts_with(id_prefix)) continue;
    match = secret;
    matching_ids.emplace_back(secret["id"].get_text());
  }
  if (matching_ids.empty())
    throw Error(tl::format("unknown secret '{}'; 'transcript-lake secrets --all' lists the ids", id_prefix));
  if (matching_ids.size() > 1) {
    throw Error(tl::format("secret id prefix '{}' is ambiguous; it matches {}", id_prefix,
                           term::to_single_line(join(matching_ids, ", "))));
  }
  return match;
}

}  // namespace

sql::SelectQuery make_secrets_query(const ListFilter& filter, SecretScope scope) {
  return {tl::format("FROM {}\nWHERE {}\nORDER BY {}", make_secrets_relation(filter),
                     get_scope_condition(scope), kSecretOrder)};
}

sql::SelectQuery make_hidden_secrets_query(const ListFilter& filter) {
  return {tl::format("SELECT {}\nFROM {}", kHiddenSecretCounts, make_secrets_relation(filter))};
}

sql::SelectQuery make_secrets_report_query(const ListFilter& filter, SecretScope scope,
                                           std::optional<std::size_t> limit) {
  return {
      tl::format("SELECT (list(secret ORDER BY {}) FILTER ({}))[:{}] AS secrets,\n  {}\nFROM {} AS secret",
                 kSecretOrder, get_scope_condition(scope), limit ? std::to_string(*limit) : "",
                 kHiddenSecretCounts, make_secrets_relation(filter))};
}

sql::ResultSet resolve_secrets(Disk& disk, const storage::Layout& layout,
                               std::span<const std::string> id_prefixes, std::string_view status) {
  if (!is_one_of(status, {"rotated", "harmless", "open"}))
    throw Error(tl::format("invalid status '{}': expected rotated, harmless or open", status));
  std::vector<std::string> ids(id_prefixes.size());
  std::ranges::transform(id_prefixes, ids.begin(), normalize_secret_id);
  const sql::ResultSet secrets = query_resolution_targets(layout, ids);
  std::vector<storage::Resolution> resolutions;
  json::Writer out;
  out.begin_array();
  for (const std::string& id_prefix : ids) {
    const json::Value secret = find_unique_secret(secrets, id_prefix);
    const std::string id(secret["id"].get_text());
    if (std::ranges::contains(resolutions, id, &storage::Resolution::secret_id)) continue;
    resolutions.push_back({.secret_id = id,
                           .status = std::string(status),
                           .covers_until = secret["covers_until"].get_integer()});
    out.begin_object();
    for (const std::string_view key : {"id", "kind", "name", "account"}) out.add_field(key, secret[key]);
    out.add_field("status", status).end();
  }
  storage::append_resolutions(disk, layout, resolutions);
  return sql::ResultSet(out.end().take_text());
}

}  // namespace tl::query
