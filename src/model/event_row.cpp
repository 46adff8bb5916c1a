#include "model/event_row.hpp"

#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::model {
namespace {

std::optional<std::int64_t> to_optional_integer(json::Value value) {
  return value.is_number() ? std::optional(value.get_integer()) : std::nullopt;
}

int parse_microseconds(std::string_view time) {
  const std::size_t decimal_point_offset = time.find('.');
  if (decimal_point_offset == std::string_view::npos) return 0;
  time.remove_prefix(decimal_point_offset + 1);
  std::string digits(time.substr(0, time.find_first_not_of("0123456789")));
  digits.resize(6, '0');
  return static_cast<int>(*parse_integer(digits) % 1000);
}

InheritedRange read_inherited_range(json::Value extra) {
  InheritedRange range{.is_by_seq = extra["from_seq"] || extra["through_seq"]};
  const auto read_bound = [&](std::string_view key, std::int64_t& bound) {
    bound = to_optional_integer(extra[key]).value_or(bound);
  };
  read_bound("from_seq", range.from_seq);
  read_bound("through_seq", range.through_seq);
  read_bound("prompts", range.prompt_count);
  read_bound("until_ordinal", range.until_ordinal);
  return range;
}

}  // namespace

EventRow EventRow::from_json(json::Value stored_row) {
  const json::Value extra = stored_row["extra"];
  const auto copy_text = [](json::Value value) { return std::string(value.get_text()); };
  const json::Value parent = extra["parent_session_id"];
  const json::Value event_type = stored_row["event_type"];
  const json::Value ordinal = event_type.get_text() == "user" ? extra["ordinal"] : json::Value();
  return {.ts = get_row_time(stored_row),
          .ts_micros = parse_microseconds(stored_row["ts"].get_text()),
          .runtime = copy_text(stored_row["runtime"]),
          .machine = copy_text(stored_row["machine"]),
          .session_id = copy_text(stored_row["session_id"]),
          .project = copy_text(stored_row["project"]),
          .event_type = copy_text(event_type),
          .text = copy_text(stored_row["text"]),
          .tool_name = copy_text(stored_row["tool_name"]),
          .model = copy_text(stored_row["model"]),
          .tokens_in = to_optional_integer(stored_row["tokens_in"]),
          .tokens_out = to_optional_integer(stored_row["tokens_out"]),
          .extra = extra.serialize(),
          .event_id = copy_text(extra["event_id"]),
          .seq = to_optional_integer(extra["seq"]).value_or(kNoSeq),
          .kind = copy_text(extra["kind"]),
          .agent_id = copy_text(extra["agent_id"]),
          .parent_session_id = copy_text(parent),
          .parent_runtime = parent ? copy_text(extra["parent_runtime"]) : "",
          .call_id = std::string(get_non_empty(extra["call_id"].get_text(), extra["tool_use_id"].get_text())),
          .git_branch = copy_text(extra["git_branch"]),
          .prompt_ordinal = to_optional_integer(ordinal).value_or(kNoOrdinal),
          .inherited_range = parent ? read_inherited_range(extra) : InheritedRange(),
          .is_sidechain = extra["sidechain"].is_true(),
          .is_error = extra["is_error"].is_true(),
          .is_warmup = extra["warmup"].is_true()};
}

EventRow EventRow::outline_from_json(json::Value stored_row) {
  const json::Value extra = stored_row["extra"];
  return {.ts = get_row_time(stored_row),
          .runtime = std::string(stored_row["runtime"].get_text()),
          .session_id = std::string(stored_row["session_id"].get_text()),
          .project = std::string(stored_row["project"].get_text()),
          .seq = to_optional_integer(extra["seq"]).value_or(kNoSeq),
          .agent_id = std::string(extra["agent_id"].get_text())};
}

bool is_newer(const EventRow& a, const EventRow& b) {
  const auto make_sort_key = [](const EventRow& row) {
    return std::tie(row.ts, row.ts_micros, row.session_id, row.agent_id, row.seq, row.partition_index,
                    row.offset);
  };
  return make_sort_key(a) > make_sort_key(b);
}

std::optional<std::string> format_sql_time(Millis time, int micros) {
  if (time == kNoTime) return std::nullopt;
  std::string text = format_iso_time(time);
  text[text.find('T')] = ' ';
  text.pop_back();
  if (micros > 0) text += tl::format("{:03}", micros);
  while (text.ends_with('0')) text.pop_back();
  if (text.ends_with('.')) text.pop_back();
  return text;
}

void write_stored_row(json::Writer& writer, const EventRow& row) {
  writer.begin_object()
      .add_field("ts", to_nullable(row.ts == kNoTime ? "" : format_iso_time(row.ts)))
      .add_field("runtime", to_nullable(row.runtime))
      .add_field("machine", to_nullable(row.machine))
      .add_field("session_id", to_nullable(row.session_id))
      .add_field("project", to_nullable(row.project))
      .add_field("event_type", row.event_type)
      .add_field("text", row.text)
      .add_field("tool_name", to_nullable(row.tool_name))
      .add_field("model", to_nullable(row.model))
      .add_field("tokens_in", row.tokens_in)
      .add_field("tokens_out", row.tokens_out);
  writer.add_key("extra").add_raw(row.extra).end();
}

}  // namespace tl::model
