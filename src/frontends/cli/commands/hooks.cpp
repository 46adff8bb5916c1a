#include "query/hooks.hpp"

#include "frontends/cli/event_output.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/results.hpp"

namespace tl::cli {
namespace {

int run_hooks(const Invocation& invocation) {
  using term::ColumnFormat;
  using term::Style;
  query::ListFilter filter = parse_filter(invocation);
  const std::size_t limit = filter.limit++;
  const storage::Layout layout = open_lake_for_reading(invocation);
  const query::HookFilter hook_filter{.decision = invocation.get_value("decision").value_or(""),
                                      .hook_id = invocation.get_value("tool").value_or(""),
                                      .session_id = resolve_session_option(invocation, layout, "hooks")};
  print_limited_rows(invocation, query::query_hook_decisions(layout, filter, hook_filter), limit,
                     {{"ts", {"time", ColumnFormat::fixed, Style::dim}, CellFormat::time},
                      {"session_id", {"session", ColumnFormat::text, Style::cyan}},
                      {"project", {"project", ColumnFormat::path}},
                      {"hook_id", {"hook", ColumnFormat::text}},
                      {"decision", {"decision", ColumnFormat::fixed, Style::yellow}},
                      {"hook_event", {"event"}},
                      {"infra", {"infra"}},
                      {"reason", {"reason", ColumnFormat::text}}},
                     "no hook decisions match");
  return 0;
}

}  // namespace

Command make_hooks_command() {
  return {.name = "hooks",
          .summary = "List the decisions of Tama's hooks, newest first",
          .options = {{"decision", "WORD", "only this decision, such as block or allow"},
                      {"tool", "HOOK", "only the hook with this id"},
                      kSessionOption,
                      kProjectOption,
                      kSinceOption,
                      kUntilOption,
                      kLimitOption,
                      kJsonOption},
          .run = run_hooks};
}

}  // namespace tl::cli
