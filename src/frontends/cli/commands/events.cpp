#include "query/events.hpp"

#include "base/format.hpp"
#include "base/term/table.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/event_output.hpp"
#include "frontends/cli/listing.hpp"
#include "query/listing_json.hpp"

namespace tl::cli {
namespace {

void print_json(const std::vector<model::EventRow>& rows) {
  json::Writer writer(2);
  writer.begin_array();
  for (const model::EventRow& row : rows) {
    query::write_listing_fields(writer.begin_object(), row);
    writer.end();
  }
  tl::println("{}", writer.end().get_text());
}

void print_table(const std::vector<model::EventRow>& rows) {
  using term::ColumnFormat;
  using term::Style;
  const term::Terminal terminal = term::Terminal::detect(stdout);
  std::vector<term::TableColumn> columns{{"time", ColumnFormat::fixed, Style::dim},
                                         {"runtime"},
                                         {"session", ColumnFormat::fixed, Style::magenta},
                                         {"type", ColumnFormat::text}};
  // A narrow terminal omits the project, model and token columns to leave width for the text.
  constexpr std::size_t kMinWideTerminalColumns = 180;
  const bool is_wide = terminal.width >= kMinWideTerminalColumns;
  if (is_wide)
    columns.insert(columns.end(), {{"project", ColumnFormat::path},
                                   {"model", ColumnFormat::text},
                                   {"in", ColumnFormat::number},
                                   {"out", ColumnFormat::number}});
  columns.push_back({"text", ColumnFormat::text});
  term::Table table(std::move(columns));
  for (const model::EventRow& row : rows) {
    std::vector cells{format_event_time(row), row.runtime, format_session_id(row, terminal),
                      format_event_type(row)};
    if (is_wide) {
      cells.insert(cells.end(),
                   {row.project, row.model, row.tokens_in.transform(term::format_thousands).value_or(""),
                    row.tokens_out.transform(term::format_thousands).value_or("")});
    }
    cells.push_back(format_text_excerpt(row, std::nullopt, terminal, terminal.width));
    table.add_row(std::move(cells));
  }
  table.print();
}

int run_events(const Invocation& invocation) {
  const query::IndexSnapshot snapshot(open_lake_for_reading(invocation));
  query::EventQuery query = parse_event_query(invocation, snapshot);
  const std::size_t limit = query.filter.limit++;
  std::vector<model::EventRow> rows = query::find_newest_events(snapshot, query);
  const bool is_truncated = rows.size() > limit;
  if (is_truncated) rows.pop_back();
  if (invocation.is_json_requested()) {
    print_json(rows);
  } else if (rows.empty()) {
    tl::eprintln("no events");
  } else {
    print_table(rows);
  }
  if (is_truncated) print_limit_notice(limit);
  return 0;
}

}  // namespace

Command make_events_command() {
  return {.name = "events",
          .summary = "List events, newest first",
          .options = make_listing_options({kSessionOption, kTypeOption, kToolOption}),
          .run = run_events};
}

}  // namespace tl::cli
