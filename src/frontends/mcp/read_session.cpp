#include "frontends/mcp/read_session.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/unicode.hpp"
#include "frontends/mcp/response_page.hpp"
#include "query/conversation.hpp"
#include "query/events.hpp"
#include "query/listing_json.hpp"

namespace tl::mcp {
namespace {

constexpr std::int64_t kDefaultEventLimit = 50;
constexpr std::size_t kMaxListedEventBytes = 4000;
constexpr std::size_t kMaxAttributeBytes = 500;

std::vector<std::string> get_requested_types(const query::IndexSnapshot& snapshot,
                                             const ToolArguments& arguments) {
  std::vector<std::string> types;
  for (const json::Value type : arguments["include"].get_items()) types.emplace_back(type.get_text());
  if (types.empty()) types = {"user", "assistant"};
  const auto start_event = query::find_event(snapshot, arguments["at"].get_text());
  if (start_event && !std::ranges::contains(types, start_event->event_type))
    types.push_back(start_event->event_type);
  return types;
}

std::size_t find_start_index(const std::vector<model::EventRow>& rows, const ToolArguments& arguments) {
  const auto row_count = static_cast<std::int64_t>(rows.size());
  const std::string id = arguments.get_text("at");
  if (arguments["offset"] || id.empty()) {
    const std::int64_t offset = arguments.get_integer("offset", 0);
    return std::clamp<std::int64_t>(offset < 0 ? row_count + offset : offset, 0, row_count);
  }
  const auto match = std::ranges::find(rows, id, &model::EventRow::event_id);
  if (match == rows.end()) throw Error(tl::format("the session has no event '{}' (argument 'at')", id));
  return match - rows.begin();
}

ResponsePage begin_page(const query::Conversation& conversation, const std::vector<std::string>& types) {
  const model::SessionAttributes attributes = conversation.attributes.build();
  const json::Fields fields{{"session_id", conversation.session.id},
                            {"runtime", conversation.session.runtime},
                            {"project", model::to_nullable(attributes.project)},
                            {"title", model::to_nullable(attributes.title)},
                            {"parent_session_id", model::to_nullable(attributes.parent_session_id)},
                            {"first_ts", model::format_sql_time(attributes.first_ts)},
                            {"last_ts", model::format_sql_time(attributes.last_ts)}};
  return ResponsePage("events", [&](json::Writer& out) {
    for (const json::Field& field : fields) write_truncated_field(out, field, kMaxAttributeBytes);
    out.add_key("include").begin_array();
    for (const std::string& type : std::set(types.begin(), types.end()))
      out.add_value(truncate_with_notice(type, kMaxAttributeBytes));
    out.end().add_field("total", conversation.rows.size());
  });
}

struct EventChunk {
  std::string event_json;
  std::string
      continuation_arguments;  // The tool arguments that fetch the remaining text; empty if there is none.
};

// Serializes `row`, the event at index `offset`, in at most `max_bytes`. Its text starts at character
// `text_offset` and is truncated to fit.
EventChunk make_event_chunk(model::EventRow row, std::size_t offset, std::size_t text_offset,
                            std::size_t max_bytes) {
  constexpr std::size_t kFramingBytes = 150;
  const std::string full_text = std::exchange(row.text, {});
  json::Fields fields = query::get_conversation_fields(row);
  fields.emplace(fields.begin(), "offset", offset);
  const std::size_t size_without_text = serialize_truncated_fields(fields, kMaxAttributeBytes).size();

  const std::string_view remaining_text =
      std::string_view(full_text).substr(truncate_to_characters(full_text, text_offset).size());
  const std::string_view text = get_prefix_within_limit(
      remaining_text, max_bytes - std::min(max_bytes, size_without_text + kFramingBytes));
  EventChunk chunk;
  json::Writer out;
  out.begin_object();
  for (const json::Field& field : fields) {
    if (field.name == "text") {
      out.add_field(field.name, text);
    } else {
      write_truncated_field(out, field, kMaxAttributeBytes);
    }
  }
  if (text.size() < remaining_text.size()) {
    chunk.continuation_arguments =
        tl::format(R"({{"offset":{},"text_offset":{}}})", offset, text_offset + count_characters(text));
    out.add_field("characters", count_characters(full_text))
        .add_key("rest")
        .add_raw(chunk.continuation_arguments);
  }
  chunk.event_json = out.end().take_text();
  return chunk;
}

}  // namespace

std::string read_session(const storage::Layout& layout, const ToolArguments& arguments) {
  const query::IndexSnapshot snapshot(layout);
  const std::vector<std::string> types = get_requested_types(snapshot, arguments);
  const query::Conversation conversation =
      query::load_conversation(snapshot, arguments.get_text("session"), arguments.get_text("runtime"), types);
  const std::vector<model::EventRow>& rows = conversation.rows;
  std::size_t offset = find_start_index(rows, arguments);
  ResponsePage page = begin_page(conversation, types);

  if (arguments["text_offset"] && offset < rows.size()) {
    const EventChunk chunk = make_event_chunk(rows[offset], offset, arguments.get_integer("text_offset", 0),
                                              page.get_remaining_bytes());
    page.add(chunk.event_json);
    return page.finish(chunk.continuation_arguments);
  }
  const std::size_t end =
      std::min<std::size_t>(rows.size(), offset + arguments.get_integer("limit", kDefaultEventLimit));
  while (offset < end && page.add(make_event_chunk(rows[offset], offset, 0, kMaxListedEventBytes).event_json))
    ++offset;
  return page.finish(offset < rows.size() ? format_offset_arguments(offset) : "");
}

}  // namespace tl::mcp
