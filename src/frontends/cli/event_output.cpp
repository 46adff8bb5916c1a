#include "frontends/cli/event_output.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "frontends/cli/listing.hpp"
#include "model/event.hpp"
#include "query/listing_json.hpp"
#include "query/session.hpp"

namespace tl::cli {

query::EventQuery parse_event_query(const Invocation& invocation, const query::IndexSnapshot& snapshot) {
  query::EventQuery query{.filter = parse_filter(invocation),
                          .event_type = invocation.get_value(kTypeOption.name).value_or(""),
                          .tool_name = invocation.get_value(kToolOption.name).value_or("")};
  const bool is_regex = invocation.has_option(kRegexOption.name);
  if (is_regex || !invocation.get_operands().empty()) {
    query.text_pattern = (is_regex ? query::SearchPattern::from_regex : query::SearchPattern::from_literal)(
        join(invocation.get_operands(), " "));
  }
  if (const auto session = invocation.get_value(kSessionOption.name)) {
    query.session_ids = {query::complete_session_id(snapshot, *session, query.filter.runtime)};
  }
  // An unknown type only prints a note, because scripts rely on exit status 0.
  for (const std::string& type : query::parse_name_list(query.event_type)) {
    if (std::ranges::contains(model::kTypeNames, type)) continue;
    tl::eprintln("note: '{}' is not an event type{}", term::to_single_line(type),
                 format_suggestion(type, model::kTypeNames));
  }
  return query;
}

std::string resolve_session_option(const Invocation& invocation, const storage::Layout& layout,
                                   std::string_view runtime) {
  const auto id_prefix = invocation.get_value(kSessionOption.name);
  return id_prefix ? query::complete_session_id(query::IndexSnapshot(layout), *id_prefix, runtime) : "";
}

std::string format_event_time(const model::EventRow& row) {
  return row.ts == model::kNoTime ? "(time not recorded)" : term::format_local_time(row.ts);
}

std::string format_event_type(const model::EventRow& row) {
  std::string label = row.event_type;
  const std::string_view detail = row.event_type == "meta" ? row.kind : row.tool_name;
  if (!detail.empty()) label += concat({" ", detail});
  if (row.is_error) label += " failed";
  if (row.is_from_sub_agent()) label += " (sub-agent)";
  return term::to_single_line(label);
}

std::string format_session_id(const model::EventRow& row, const term::Terminal& terminal) {
  // Two UUID groups: in a time-ordered UUID, sessions started in the same minute share the first group.
  constexpr std::size_t kUuidPrefixLength = 13;
  const std::string_view id = row.session_id;
  const bool is_uuid = id.size() == 36 && id[kUuidPrefixLength] == '-';
  return term::to_single_line(terminal.is_interactive && is_uuid ? id.substr(0, kUuidPrefixLength)
                                                                 : get_non_empty(id, "-"));
}

term::Style get_event_style(const model::EventRow& row) {
  if (row.is_error) return term::Style::red;
  if (row.event_type == "user") return term::Style::green;
  if (row.event_type == "assistant") return term::Style::cyan;
  return is_one_of(row.event_type, {"tool_call", "hook_decision"}) ? term::Style::yellow : term::Style::dim;
}

std::string format_text_excerpt(const model::EventRow& row,
                                const std::optional<query::SearchPattern>& pattern,
                                const term::Terminal& terminal, std::size_t width) {
  width = std::min(width, query::kMaxListingCharacters);
  // Extract more than `width` characters, because runs of whitespace are collapsed below.
  const std::size_t context_length = 8 * width;
  const query::Excerpt excerpt =
      pattern ? pattern->make_excerpt(row.text, context_length)
              : query::Excerpt{.after = truncate_to_characters(trim(row.text), context_length)};
  const std::string match = term::truncate_end(term::to_single_line(excerpt.match), width);
  std::string before = term::to_single_line(excerpt.before);
  std::string after = term::to_single_line(excerpt.after);
  if (before.starts_with(' ')) before.erase(0, 1);
  if (after.ends_with(' ')) after.pop_back();
  // `before` gets a third of the remaining width, plus any width that `after` does not need.
  const std::size_t remaining_width = width - term::get_display_width(match);
  before = term::truncate_start(
      before, std::max(remaining_width / 3,
                       remaining_width - std::min(remaining_width, term::get_display_width(after))));
  after = term::truncate_end(after, remaining_width - term::get_display_width(before));
  return concat({before, terminal.apply_style(term::Style::match, match), after});
}

bool LineBuilder::try_begin_part() {
  const std::size_t separator_width = text_.empty() ? 0 : 2;
  if (remaining_width_ < separator_width + 2) return false;
  text_.append(separator_width, ' ');
  remaining_width_ -= separator_width;
  return true;
}

void LineBuilder::add(term::Style style, std::string_view part) {
  if (part.empty() || !try_begin_part()) return;
  const std::string truncated_part = term::truncate_end(part, remaining_width_);
  remaining_width_ -= term::get_display_width(truncated_part);
  text_ += terminal_.apply_style(style, truncated_part);
}

void LineBuilder::add_path(std::string_view path) {
  if (!path.empty() && try_begin_part())
    text_ += terminal_.apply_style(term::Style::dim, term::truncate_start(path, remaining_width_));
}

void LineBuilder::add_text(const model::EventRow& row, const std::optional<query::SearchPattern>& pattern) {
  if (!row.text.empty() && try_begin_part())
    text_ += format_text_excerpt(row, pattern, terminal_, remaining_width_);
}

}  // namespace tl::cli
