#include "operations/publish/reader.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "operations/publish/destination_layout.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/view_script_builder.hpp"

namespace tl::publishing {
namespace {

constexpr int kMaxQueryAttempts = 5;

constexpr std::string_view kEmptyLabelsQuery =
    R"(SELECT NULL::TIMESTAMP AS ts, '' AS session_id, '' AS runtime,
  '' AS aspect, '' AS value, '' AS note, '' AS source, 0 AS line, '' AS batch WHERE false)";

// The columns of `published_events` that are not listed here already match `event_facts`.
constexpr std::string_view kEventFactsTemplate = R"(SELECT
  * EXCLUDE (lake, batch, event_id, usage_counts, logged_tier) REPLACE (
  masked::JSON AS masked, logged_tier AS service_tier,
  if(usage_counts, extra::JSON, json_merge_patch(extra, '{{"input_non_cached_tokens": null{}}}')) AS extra{}),
  batch AS filename
FROM published_events)";

std::string build_event_facts_query() {
  std::string keys;
  std::string columns;
  for (const std::string_view counter :
       {"tokens_in", "tokens_out", "usage_key", "cache_read_tokens", "cache_creation_tokens",
        "cache_creation_1h_tokens", "reasoning_tokens", "web_searches"}) {
    keys += tl::format(R"(, "{}": null)", counter);
    columns += tl::format(", if(usage_counts, {0}, NULL) AS {0}", counter);
  }
  return tl::format(kEventFactsTemplate, keys, columns);
}

PublishedFileSizes list_all_published_files(const Destination& destination) {
  PublishedFileSizes files = destination.list_parquet_files({"events", "labels"});
  std::erase_if(files, [](const auto& file) {
    return !starts_with_any(file.first, {get_events_directory(""), get_labels_directory("")});
  });
  return files;
}

// Uses the fixed listing `files`, so that all parts of a query read the same files.
std::string build_query_script(const Destination& destination, const PublishedFileSizes& files,
                               std::string_view statements, const sql::AnonymousTempFile& empty_input) {
  std::string script;
  const auto build_source_query = [&](std::string_view kind, const std::string& fallback_query) {
    std::vector<std::string> paths;
    for (const auto& [name, size] : files) {
      if (name.starts_with(kind)) paths.push_back(sql::escape_glob(destination.get_path(name)));
    }
    if (paths.empty()) return fallback_query;
    script += tl::format("SET VARIABLE published_{} = {};\n", kind, sql::make_list_literal(paths));
    return tl::format("FROM read_parquet(getvariable('published_{}'), hive_partitioning = false)", kind);
  };
  sql::ViewSet views = sql::ViewSet::from_resources({"sql/published.sql", "sql/views.sql", "sql/prices.sql"});
  views.remove_view("lake_lines");
  views.define_view("published_rows", build_source_query("events", build_batch_query("", "", empty_input)));
  views.define_view("published_labels", build_source_query("labels", std::string(kEmptyLabelsQuery)));
  views.define_view("event_facts", build_event_facts_query());
  views.define_view("label_lines", "FROM published_label_lines");
  views.define_view("resolution_lines", "SELECT '' AS text");  // Resolutions are not published.
  return script + sql::build_view_script(std::move(views), statements);
}

}  // namespace

sql::StatementRunner make_destination_runner(const Destination& destination) {
  return [&destination](std::string_view statements, const std::vector<std::string>& commands) {
    PublishedFileSizes files = list_all_published_files(destination);
    if (files.empty()) throw Error(tl::format("nothing has been published to {}", destination.get_address()));
    const sql::AnonymousTempFile empty_input;
    for (int attempt = 1;; ++attempt) {
      ProcessResult result =
          destination.run_duckdb(build_query_script(destination, files, statements, empty_input), commands);
      // Retry if a batch was erased during the query, because its replacement is not in `files`.
      PublishedFileSizes current_files = list_all_published_files(destination);
      const bool is_stale = std::ranges::any_of(files, [&](const auto& file) {
        const auto entry = current_files.find(file.first);
        const bool is_changed = entry == current_files.end() || entry->second != file.second;
        return is_changed && (result.exit_status != 0 || file.first.starts_with("events"));
      });
      if (!is_stale) return result;
      if (attempt == kMaxQueryAttempts || !sql::is_repeatable(statements))
        throw Error(tl::format("files in {} were replaced while the query ran", destination.get_address()));
      files = std::move(current_files);
    }
  };
}

}  // namespace tl::publishing
