#include "query/listing_json.hpp"

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::query {

void write_listing_fields(json::Writer& writer, const model::EventRow& row) {
  writer.add_field("ts", model::format_sql_time(row.ts, row.ts_micros))
      .add_field("runtime", model::to_nullable(row.runtime))
      .add_field("session_id", model::to_nullable(row.session_id))
      .add_field("project", model::to_nullable(row.project))
      .add_field("event_type", row.event_type)
      .add_field("tool_name", model::to_nullable(row.tool_name))
      .add_field("model", model::to_nullable(row.model))
      .add_field("tokens_in", row.tokens_in)
      .add_field("tokens_out", row.tokens_out)
      .add_field("text", truncate_to_characters(row.text, kMaxListingCharacters))
      .add_field("event_id", model::to_nullable(row.event_id));
}

void write_hit_fields(json::Writer& writer, const model::EventRow& row, const SearchPattern& pattern) {
  const Excerpt excerpt = pattern.make_excerpt(row.text, kMaxListingCharacters / 2);
  writer.add_field("ts", model::format_sql_time(row.ts, row.ts_micros))
      .add_field("runtime", model::to_nullable(row.runtime))
      .add_field("session_id", model::to_nullable(row.session_id))
      .add_field("event_type", row.event_type)
      .add_field("text", truncate_to_characters(row.text, kMaxListingCharacters))
      .add_field("context",
                 concat({excerpt.before, truncate_to_characters(excerpt.match, kMaxListingCharacters),
                         excerpt.after}))
      .add_field("project", model::to_nullable(row.project))
      .add_field("tool_name", model::to_nullable(row.tool_name))
      .add_field("event_id", model::to_nullable(row.event_id));
}

json::Fields get_conversation_fields(const model::EventRow& row) {
  constexpr std::size_t kMaxFieldCount = 11;
  json::Fields fields;
  fields.reserve(kMaxFieldCount);
  fields.emplace_back("ts", model::format_sql_time(row.ts, row.ts_micros));
  fields.emplace_back("event_type", row.event_type);
  fields.emplace_back("tool_name", model::to_nullable(row.tool_name));
  fields.emplace_back("model", model::to_nullable(row.model));
  fields.emplace_back("text", row.text);
  fields.emplace_back("event_id", model::to_nullable(row.event_id));
  if (row.event_type == "meta") fields.emplace_back("kind", model::to_nullable(row.kind));
  if (row.is_error) fields.emplace_back("is_error", true);
  if (row.is_from_sub_agent()) {
    fields.emplace_back("sidechain", true);
    fields.emplace_back("agent_id", model::to_nullable(row.agent_id));
  }
  if (row.is_inherited) fields.emplace_back("inherited_from", row.session_id);
  return fields;
}

}  // namespace tl::query
