#include "operations/publish/destination_layout.hpp"

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "query/sql/partition_lines.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/views.hpp"

namespace tl::publishing {

std::string get_events_directory(std::string_view lake_id) { return concat({"events/lake=", lake_id}); }
std::string get_labels_directory(std::string_view lake_id) { return concat({"labels/lake=", lake_id}); }
std::string get_labels_name(std::string_view lake_id) {
  return get_labels_directory(lake_id) + "/labels.parquet";
}

PublishRun PublishRun::create() {
  const Millis time = now();
  return {tl::format("{:013}-{}", time, generate_random_hex(4)), time};
}

std::optional<PublishRun> PublishRun::from_batch_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(get_file_stem(path), '-');
  const auto time = parts.size() == 3 ? parse_integer(parts[0]) : std::nullopt;
  if (!time) return std::nullopt;
  return PublishRun{concat({parts[0], "-", parts[1]}), *time};
}

std::string PublishRun::format_batch_name(std::size_t batch_index) const {
  return tl::format("{}-{}.parquet", name, batch_index);
}

// Passes `event_id` in `_file`, where the `lake_lines` view expects the partition name, which is not
// published.
void append_batch_line(std::string& out, std::string_view line, std::string_view event_id,
                       std::uint64_t offset) {
  out.append(R"({"_file":")").append(event_id).append(R"(","_offset":)");
  append_integer(out, static_cast<std::int64_t>(offset));
  out.append(",").append(line.substr(1)).append("\n");
}

// The columns are listed explicitly: files from different releases must keep one schema when `event_facts`
// changes.
std::string build_batch_query(std::string_view lake_id, std::string_view name,
                              const sql::AnonymousTempFile& lines) {
  const sql::ViewSet& views = sql::ViewSet::get_built_in();
  const std::string source_query =
      sql::substitute_partition_patterns(views.get_query("lake_lines"), {{lines.get_path()}});
  return tl::format(R"(SELECT
  ts, runtime, machine, session_id, project, event_type, text, tool_name, model, tokens_in, tokens_out,
  extra::VARCHAR AS extra, {} AS lake, {} AS batch, filename AS event_id, byte_offset, kind, seq, sidechain,
  agent_id, call_id, is_error, git_branch, parent_session_id, source_stem_hash,
  masked::VARCHAR AS masked, usage_key, cache_read_tokens, cache_creation_tokens,
  cache_creation_1h_tokens, reasoning_tokens, web_searches, service_tier, prompt_above, headline
FROM ({}))",
                    sql::quote_literal(lake_id), sql::quote_literal(name),
                    views.substitute_input("event_facts", "lake_lines", "(" + source_query + ")"));
}

}  // namespace tl::publishing
