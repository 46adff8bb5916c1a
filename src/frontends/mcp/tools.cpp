#include "frontends/mcp/tools.hpp"

#include "adapters/registry.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "frontends/mcp/listings.hpp"
#include "frontends/mcp/read_session.hpp"
#include "frontends/mcp/response_page.hpp"
#include "frontends/mcp/run_sql.hpp"
#include "model/event.hpp"
#include "query/cost.hpp"
#include "query/sql/sandbox.hpp"

namespace tl::mcp {
namespace {

using Type = ToolParameter::Type;

constexpr std::int64_t kMaxSessionOffset = 1'000'000'000;

constexpr std::string_view kViewSchemas = R"(
events(ts, runtime, machine, session_id, project, event_type, text, tool_name, model, tokens_in, tokens_out, extra)
sessions(runtime, session_id, project, first_ts, last_ts, user_msgs, assistant_msgs, tool_calls, tokens_in, tokens_out, title, git_branch, parent_session_id)
interrupted_sessions(runtime, session_id, project, stopped_as, first_ts, last_ts, last_user_text)
working_sessions(runtime, session_id, project, last_ts)
tool_calls(ts, runtime, session_id, project, tool_name, call_id, arguments, result, duration_ms, is_error, sidechain, seq)
files_touched(ts, runtime, session_id, project, path, action, tool_name, call_id, is_error)
usage(ts, runtime, session_id, project, model, tokens_in, tokens_out, cache_read_tokens, cache_creation_tokens, reasoning_tokens, cost_usd, unpriced_tokens)
tools_daily(day, runtime, tool_name, calls, sessions)
tokens_daily(day, runtime, model, tokens_in, tokens_out, sessions)
masked_secrets(id, fingerprint, confidence, status, kind, name, account, context, first_seen, last_seen, events, sessions)
hook_decisions(ts, session_id, project, hook_id, decision, hook_event, reason)
blocks_by_hook(hook_id, blocks, sessions, last_block_ts, last_reason)
labels(ts, session_id, runtime, aspect, value, note, source)
)";

ToolParameter make_runtime_parameter() {
  return {.name = "runtime", .description = "Only this client", .choices = adapters::get_runtime_names()};
}

ToolParameter make_limit_parameter(std::string_view description) {
  return {.name = "limit",
          .description = description,
          .type = Type::integer,
          .min_value = 1,
          .max_value = query::ListFilter::kMaxLimit};
}

std::vector<ToolParameter> make_listing_parameters(std::vector<ToolParameter> parameters) {
  parameters.insert(
      parameters.end(),
      {{"project", "Only projects whose path contains this (case-insensitive); . is the current directory"},
       make_runtime_parameter(),
       {"since", "From this date, local time or duration ago: 2026-03-01, yesterday, 3h, 7d"},
       {"until", "Up to and including this date, local time or duration ago"},
       make_limit_parameter("At most this many rows (default 20)"),
       {.name = "offset",
        .description = "Skip this many rows",
        .type = Type::integer,
        .max_value = kMaxListOffset}});
  return parameters;
}

std::string append_pagination_help(std::string_view description) {
  return tl::format(
      "{} A response has at most {} bytes; if its `next` is not null, repeat the call with those arguments "
      "added.",
      description, kMaxResponseBytes);
}

Tool make_search_tool() {
  return {"search", "Search conversations",
          append_pagination_help(
              "Find text in any coding agent's past conversations, newest first: prompts, replies, "
              "thinking, tool calls and results. The query is one case-insensitive literal phrase, not "
              "keywords, so keep it short or use regex with |. Pass a hit's session_id and event_id to "
              "read_session as `session` and `at`."),
          make_listing_parameters(
              {{"query", "The text to find", Type::string, true},
               {"regex", "The query is an RE2 regular expression", Type::boolean},
               {"by_session", "Only the newest hit of each session", Type::boolean},
               {"session", "Only this session (an id or a unique prefix of one)"},
               {.name = "type", .description = "Only events of this type", .choices = model::kTypeNames},
               {"tool", "Only events of this tool, such as Bash (case-insensitive)"}}),
          search_events};
}

Tool make_list_sessions_tool() {
  return {
      "list_sessions", "List sessions",
      append_pagination_help(
          "List conversations, most recently active first, with their titles, projects, branches and sizes."),
      make_listing_parameters({{"file", "Only sessions that changed this file (a path suffix is accepted)"},
                               {"branch", "Only sessions that worked on this git branch"},
                               {"interrupted", "Only sessions that stopped without a reply", Type::boolean}}),
      list_sessions};
}

Tool make_read_session_tool() {
  return {
      "read_session",
      "Read a session",
      append_pagination_help(
          "Read one conversation in order. A long event is truncated and has `rest`: add those arguments "
          "to the call to read its remaining text."),
      {{"session", "The session's id, or a unique prefix of it", Type::string, true},
       {"at", "Start at the event with this event_id, unless `offset` is given; its type is then included"},
       {.name = "offset",
        .description = "Start at this event, from 0; -10 gives the last ten",
        .type = Type::integer,
        .min_value = -kMaxSessionOffset,
        .max_value = kMaxSessionOffset},
       make_limit_parameter("At most this many events (default 50)"),
       {.name = "include",
        .description = "The event types to read and count (default user and assistant)",
        .type = Type::array,
        .choices = model::kTypeNames},
       {.name = "text_offset",
        .description = "Read only the first selected event, from this character offset in its text",
        .type = Type::integer,
        .max_value = kMaxSessionOffset},
       make_runtime_parameter()},
      read_session};
}

Tool make_usage_tool() {
  return {
      "usage", "Usage and cost",
      append_pagination_help(
          "Tokens and their estimated cost at API prices, with the total of all rows. Periods come newest "
          "first, other groups most expensive first. tokens_in includes cache reads and writes."),
      make_listing_parameters({{.name = "by",
                                .description = "What to group by (default day)",
                                .choices = query::kCostGroupings}}),
      report_usage};
}

Tool make_sql_tool() {
  const sql::SandboxLimits limits;
  return {
      "sql",
      "Query with SQL",
      tl::format(
          "Run one read-only DuckDB SELECT over these views, whose other columns DESCRIBE lists:{}"
          "event_type is user, assistant, thinking, tool_call, tool_result, meta or hook_decision. extra is "
          "JSON; (extra->>'seq')::INT orders a session's events. action is read, write, edit or delete. "
          "Times are UTC. No files or settings. Limits: {} s, {} of memory, {} bytes per response (use "
          "OFFSET for more) and {} bytes per string (use substr for more).",
          kViewSchemas, limits.timeout / kSecond, format_byte_size(limits.max_memory_bytes),
          kMaxResponseBytes, kMaxCellBytes),
      {{"sql", "The statement", Type::string, true},
       make_limit_parameter("At most this many rows (default 100)")},
      run_sql};
}

}  // namespace

const std::vector<Tool>& get_tools() {
  static const std::vector<Tool> tools{make_search_tool(), make_list_sessions_tool(),
                                       make_read_session_tool(), make_usage_tool(), make_sql_tool()};
  return tools;
}

}  // namespace tl::mcp
