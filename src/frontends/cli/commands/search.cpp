#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/event_output.hpp"
#include "frontends/cli/listing.hpp"
#include "mask/masker.hpp"
#include "query/events.hpp"
#include "query/listing_json.hpp"

namespace tl::cli {
namespace {

constexpr Option kBySessionOption{"by-session", "",
                                  "one entry per session: its newest match and its match count"};
constexpr std::string_view kIndent = "    ";

void print_json(const std::vector<query::SessionHits>& hits, const query::SearchPattern& pattern) {
  json::Writer writer(2);
  writer.begin_array();
  for (const auto& [row, hit_count] : hits) {
    query::write_hit_fields(writer.begin_object(), row, pattern);
    if (hit_count > 0) writer.add_field("hits", hit_count);
    writer.end();
  }
  tl::println("{}", writer.end().get_text());
}

void print_hit(const query::SessionHits& hit, const query::EventQuery& query,
               const term::Terminal& terminal) {
  const model::EventRow& row = hit.newest_row;
  LineBuilder heading(terminal);
  heading.add(term::Style::dim, format_event_time(row));
  heading.add(term::Style::plain, term::to_single_line(row.runtime));
  heading.add(term::Style::magenta, format_session_id(row, terminal));
  if (hit.hit_count > 0)
    heading.add(term::Style::bold, tl::format("{} hit{}", hit.hit_count, hit.hit_count == 1 ? "" : "s"));
  heading.add(get_event_style(row), format_event_type(row));
  heading.add_path(term::to_single_line(row.project));
  const std::size_t width = terminal.width - std::min(terminal.width, kIndent.size());
  tl::println("{}\n{}{}", heading.get_text(), kIndent,
              format_text_excerpt(row, query.text_pattern, terminal, width));
}

void explain_no_matches(const std::string& phrase) {
  mask::Masker masker;
  const mask::MaskResult masked = masker.mask(phrase);
  tl::eprintln("no matches for '{}'", term::to_single_line(masked.text.get_view()));
  if (!masked.hits.empty())
    tl::eprintln("note: secrets are stored masked, so search for the masked form above");
}

int run_search(const Invocation& invocation) {
  const query::IndexSnapshot snapshot(open_lake_for_reading(invocation));
  query::EventQuery query = parse_event_query(invocation, snapshot);
  const std::size_t limit = query.filter.limit++;
  std::vector<query::SessionHits> hits;
  if (invocation.has_option(kBySessionOption.name)) {
    hits = query::count_hits_by_session(snapshot, query);
  } else {
    for (model::EventRow& row : query::find_newest_events(snapshot, query)) hits.push_back({std::move(row)});
  }
  const bool is_truncated = hits.size() > limit;
  if (is_truncated) hits.pop_back();
  if (invocation.is_json_requested()) {
    print_json(hits, *query.text_pattern);
  } else {
    const term::Terminal terminal = term::Terminal::detect(stdout);
    for (const query::SessionHits& hit : hits) print_hit(hit, query, terminal);
    if (hits.empty()) explain_no_matches(join(invocation.get_operands(), " "));
  }
  if (is_truncated) print_limit_notice(limit);
  return 0;
}

}  // namespace

Command make_search_command() {
  return {.name = "search",
          .operands = "TEXT...",
          .summary = "Find text in any conversation, newest first",
          .options = make_listing_options(
              {kRegexOption, kBySessionOption, kSessionOption, kTypeOption, kToolOption}),
          .run = run_search,
          .details =
              "TEXT is matched as a case-insensitive substring of an event's text. Several words form one "
              "phrase.\n"
              "Put -- before text that starts with a dash: search -- --force"};
}

}  // namespace tl::cli
