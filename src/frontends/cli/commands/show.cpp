#include <algorithm>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/event_output.hpp"
#include "frontends/cli/listing.hpp"
#include "model/event.hpp"
#include "query/conversation.hpp"
#include "query/listing_json.hpp"
#include "query/resume.hpp"

namespace tl::cli {
namespace {

constexpr Option kIncludeOption{"include", "TYPES",
                                "event types, separated by commas, or all (default user,assistant)",
                                get_choices<model::kTypeNames>};
constexpr Option kShowLimitOption{"limit", "N", "at most the first N events, from 1 to 50000 (default 2000)"};
constexpr Option kResumeOption{"resume", "", "print only the command that resumes the session in its client"};

// The events selected by --include and --limit. `matched_count` is the count before the limit.
struct EventSelection {
  std::vector<std::string> types;
  std::span<const model::EventRow> rows;
  std::size_t matched_count = 0;
};

std::vector<std::string> parse_included_types(const Invocation& invocation) {
  const std::string type_list =
      to_ascii_lowercase(invocation.get_value(kIncludeOption.name).value_or("user,assistant"));
  const std::vector<std::string> all_types(model::kTypeNames.begin(), model::kTypeNames.end());
  std::vector<std::string> types;
  bool includes_all = false;
  for (const std::string_view list_item : split(type_list, ',')) {
    const std::string_view type = trim(list_item);
    includes_all = includes_all || type == "all";
    if (type.empty() || type == "all" || std::ranges::contains(types, type)) continue;
    if (!std::ranges::contains(all_types, type)) {
      throw Error(tl::format("unknown event type '{}' (--include takes {} or all){}", type,
                             join(all_types, ", "), format_suggestion(type, model::kTypeNames)));
    }
    types.emplace_back(type);
  }
  if (types.empty() && !includes_all) throw Error("--include needs at least one event type");
  return includes_all ? all_types : types;
}

// The session metadata that is printed before the events.
struct SessionHeader {
  query::SessionRef session;
  model::SessionAttributes attributes;
  query::ResumeInfo resume;
};

std::string describe_missing_source(const query::SessionRef& session) {
  return tl::format(
      "the client's transcript is no longer on this machine; '{}' prints the conversation for a new session",
      term::to_single_line(query::make_export_command(session)));
}

void print_resume(const SessionHeader& header, bool as_json) {
  const auto& [session, attributes, resume] = header;
  if (resume.is_source_missing) {
    throw Error(tl::format("cannot resume session {}: {}", term::to_single_line(session.id),
                           describe_missing_source(session)));
  }
  if (resume.command.empty()) {
    throw Error(
        tl::format("no resume command is known for this {} session", term::to_single_line(session.runtime)));
  }
  json::Writer writer(2);
  writer.begin_object().add_field("session_id", session.id).add_field("resume", resume.command).end();
  tl::println("{}", as_json ? writer.get_text() : term::escape_control_characters(resume.command));
}

void print_json(const SessionHeader& header, const EventSelection& selection) {
  const auto& [session, attributes, resume] = header;
  json::Writer writer(2);
  writer.begin_object()
      .add_field("session_id", session.id)
      .add_field("runtime", session.runtime)
      .add_field("project", model::to_nullable(attributes.project))
      .add_field("first_ts", model::format_sql_time(attributes.first_ts))
      .add_field("last_ts", model::format_sql_time(attributes.last_ts))
      .add_key("include")
      .begin_array();
  for (const std::string& type : selection.types) writer.add_value(type);
  writer.end().add_field("matched", selection.matched_count).add_field("rendered", selection.rows.size());
  writer.add_key("events").begin_array();
  for (const model::EventRow& row : selection.rows) {
    json::write_fields(writer.begin_object(), query::get_conversation_fields(row));
    write_text(stdout, writer.end().take_text());
  }
  writer.end()
      .add_field("title", model::to_nullable(attributes.title))
      .add_field("parent_session_id", model::to_nullable(attributes.parent_session_id));
  json::write_fields(writer, resume.get_fields());
  tl::println("{}", writer.end().get_text());
}

void print_header(const SessionHeader& header, const std::vector<query::SessionRef>& sub_agents,
                  const term::Terminal& terminal) {
  const auto& [session, attributes, resume] = header;
  const auto print_property = [&](std::string_view name, std::string_view value) {
    if (value.empty()) return;
    tl::println("{} {}", terminal.apply_style(term::Style::bold, tl::format("{:12}", name)),
                replace_all(term::escape_control_characters(value), "\n", "\\n"));
  };
  print_property("session", tl::format("{} ({})", session.id, session.runtime));
  print_property("title",
                 term::truncate_end(term::to_single_line(attributes.title), query::kMaxListingCharacters));
  print_property("project", attributes.project);
  if (attributes.first_ts != model::kNoTime) {
    print_property("time", tl::format("{} to {}", term::format_local_time(attributes.first_ts),
                                      term::format_local_time(attributes.last_ts)));
  }
  print_property(attributes.is_sub_agent ? "sub-agent of" : "forked from", attributes.parent_session_id);
  for (const query::SessionRef& sub_agent : sub_agents) print_property("sub-agent", sub_agent.id);
  print_property("resume", resume.is_source_missing ? describe_missing_source(session) : resume.command);
}

void print_event(const model::EventRow& row, std::string_view runtime, const term::Terminal& terminal) {
  std::string annotations = format_event_time(row);
  if (!row.agent_id.empty()) annotations += "  agent " + row.agent_id;
  if (row.is_inherited) annotations += "  inherited from " + row.session_id;
  if (row.is_inherited && row.runtime != runtime) annotations += tl::format(" ({})", row.runtime);
  std::string block =
      concat({terminal.apply_style(get_event_style(row), "● " + format_event_type(row)), "  ",
              terminal.apply_style(term::Style::dim,
                                   term::escape_control_characters(replace_all(annotations, "\n", " ")))});
  const std::string_view text = std::string_view(row.text).substr(0, row.text.find_last_not_of("\r\n") + 1);
  if (!text.empty()) block += '\n' + term::escape_control_characters(text);
  if (!row.agent_id.empty()) {
    const std::string margin = terminal.apply_style(term::Style::dim, "  │ ");
    block = margin + replace_all(block, "\n", '\n' + margin);
  }
  tl::println("\n{}", block);
}

int run_show(const Invocation& invocation) {
  EventSelection selection{.types = parse_included_types(invocation)};
  const auto limit = static_cast<std::size_t>(invocation.get_integer(kShowLimitOption.name, 2000, 1, 50'000));
  const storage::Layout layout = open_lake_for_reading(invocation);
  const query::IndexSnapshot snapshot(layout);
  const query::Conversation conversation = query::load_conversation(
      snapshot, invocation.get_operands().front(), parse_runtime_option(invocation), selection.types);
  SessionHeader header{.session = conversation.session, .attributes = conversation.attributes.build()};
  query::SourceFinder source_finder(layout);
  header.resume = query::get_resume_info(source_finder, header.session, header.attributes.project);
  if (invocation.has_option(kResumeOption.name)) {
    print_resume(header, invocation.is_json_requested());
    return 0;
  }
  selection.rows = std::span(conversation.rows).first(std::min(limit, conversation.rows.size()));
  selection.matched_count = conversation.rows.size();
  if (invocation.is_json_requested()) {
    print_json(header, selection);
    return 0;
  }
  const term::Terminal terminal = term::Terminal::detect(stdout);
  print_header(header, query::find_sub_agent_sessions(snapshot, conversation.session), terminal);
  for (const model::EventRow& row : selection.rows) print_event(row, header.session.runtime, terminal);
  tl::println("\nrendered {} of {} matching events", selection.rows.size(), conversation.rows.size());
  return 0;
}

}  // namespace

Command make_show_command() {
  return {.name = "show",
          .operands = "SESSION",
          .summary = "Print one conversation from its beginning",
          .options = {kIncludeOption, kShowLimitOption, kResumeOption, kRuntimeOption, kJsonOption},
          .run = run_show,
          .details =
              "SESSION is an id or a unique prefix of one. A fork begins with the history that it inherited, "
              "and\n"
              "each sub-agent's events appear at the point where it was started."};
}

}  // namespace tl::cli
