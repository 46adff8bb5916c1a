#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/term/output.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/event_output.hpp"
#include "frontends/cli/listing.hpp"
#include "ingest/stream/catch_up.hpp"
#include "operations/propagate_secrets.hpp"
#include "query/partition_tailer.hpp"

namespace tl::cli {
namespace {

constexpr std::size_t kProjectWidth = 12;

std::string format_tail_line(const model::EventRow& row, const query::EventQuery& query,
                             const term::Terminal& terminal) {
  const std::string time = format_event_time(row);
  const bool is_today = time.starts_with(term::format_local_time(now()).substr(0, sizeof "YYYY-MM-DD"));
  std::string project = term::truncate_end(term::to_single_line(get_file_name(row.project)), kProjectWidth);
  project.append(kProjectWidth - term::get_display_width(project), ' ');
  LineBuilder line(terminal);
  line.add(term::Style::dim, is_today ? time.substr(sizeof "YYYY-MM-DD") : time);
  line.add(term::Style::plain, tl::format("{:6}", term::to_single_line(row.runtime)));
  line.add(term::Style::magenta, format_session_id(row, terminal));
  line.add(term::Style::blue, project);
  line.add(get_event_style(row), format_event_type(row));
  line.add_text(row, query.text_pattern);
  return line.get_text();
}

// Returns false once the reader has closed stdout.
bool print_events(const std::vector<model::EventRow>& rows, const query::EventQuery& query, bool as_json) {
  const term::Terminal terminal = term::Terminal::detect(stdout);
  for (const model::EventRow& row : rows) {
    if (as_json) {
      json::Writer writer;
      model::write_stored_row(writer, row);
      tl::println("{}", writer.get_text());
    } else if (row.event_type != "meta" || !row.text.empty() || !query.event_type.empty()) {
      tl::println("{}", format_tail_line(row, query, terminal));
    }
  }
  return term::flush_stdout();
}

int run_tail(const Invocation& invocation) {
  // Exit from the signal handler, since the process may be blocked writing to a full pipe.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { std::_Exit(0); });
  const storage::Layout layout = locate_lake(invocation);
  stream::CatchUp catch_up(
      layout, operations::propagate_secrets,
      {.sync = invocation.get_sync_mode(), .lease_timeout = stream::CatchUp::kPollingLeaseTimeout});
  std::optional<std::string> warning = catch_up.run();
  warn_if_stale(warning);
  const query::IndexSnapshot snapshot(layout);
  const query::EventQuery query = parse_event_query(invocation, snapshot);
  query::PartitionTailer tailer(snapshot, query);
  std::vector<model::EventRow> rows = tailer.get_backlog();
  while (print_events(rows, query, invocation.is_json_requested())) {
    if (const auto previous_warning = std::exchange(warning, catch_up.poll()); warning != previous_warning)
      warn_if_stale(warning);
    rows = tailer.wait_for_rows(catch_up.get_poll_interval());
  }
  return 0;
}

}  // namespace

Command make_tail_command() {
  return {.name = "tail",
          .operands = "[TEXT...]",
          .summary = "Follow all agents' events as they happen",
          .options = make_listing_options({kRegexOption, kSessionOption, kTypeOption, kToolOption}),
          .run = run_tail,
          .details =
              "Prints the most recent events (--limit), then each new event until Ctrl-C.\n"
              "TEXT selects only events that contain it. With --json, each line is one complete event."};
}

}  // namespace tl::cli
