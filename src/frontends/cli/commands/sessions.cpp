#include "query/sessions.hpp"

#include <ranges>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/results.hpp"
#include "query/resume.hpp"

namespace tl::cli {
namespace {

using term::ColumnFormat;
using term::Style;

std::vector<ResultField> make_session_fields(const Invocation& invocation) {
  const ResultField last_active{
      "last_ts", {"last active", ColumnFormat::fixed, Style::dim}, CellFormat::time};
  const ResultField runtime{"runtime", {"runtime"}};
  const ResultField session{"session_id", {"session", ColumnFormat::text, Style::cyan}};
  const ResultField project{"project", {"project", ColumnFormat::path}};
  const bool is_interrupted_only = invocation.has_option("interrupted");
  const ResultField description = is_interrupted_only
                                      ? ResultField{"last_user_text", {"last prompt", ColumnFormat::text}}
                                      : ResultField{"title", {"title", ColumnFormat::text}};
  if (is_interrupted_only) {
    return {last_active, runtime,
            session,     {"stopped_as", {"stopped as", ColumnFormat::fixed, Style::yellow}},
            project,     description};
  }
  return {last_active,
          runtime,
          session,
          project,
          description,
          {"user_msgs", {"prompts", ColumnFormat::number}},
          {"tool_calls", {"tools", ColumnFormat::number}},
          {"tokens_in", {"tokens in", ColumnFormat::number}},
          {"tokens_out", {"tokens out", ColumnFormat::number}},
          {"git_branch", {"branch", ColumnFormat::text}}};
}

// Prints plain lines, because a table would truncate commands that the user needs to copy.
void print_resume_commands(const query::SessionList& session_list) {
  const term::Terminal terminal = term::Terminal::detect(stdout);
  for (const auto& [row, resume] : std::views::zip(session_list.rows.get_rows(), session_list.resume_infos)) {
    std::string command = resume.command;
    if (resume.is_source_missing) {
      command =
          "# cannot be resumed: the client's transcript is no longer on this machine; export it instead\n" +
          query::make_export_command(
              {std::string(row["runtime"].get_text()), std::string(row["session_id"].get_text())});
    }
    if (command.empty()) continue;
    const std::string description =
        concat({"# ", format_cell(row["last_ts"], CellFormat::time), " ",
                get_non_empty(row["title"].get_text(), row["last_user_text"].get_text())});
    tl::println("{}\n{}",
                terminal.apply_style(Style::dim,
                                     term::truncate_end(term::to_single_line(description), terminal.width)),
                term::escape_control_characters(command));
  }
}

int run_sessions(const Invocation& invocation) {
  const query::ListFilter filter = parse_filter(invocation);
  const query::SessionFilter session_filter{
      .is_interrupted = invocation.has_option("interrupted"),
      .file_path = invocation.has_option("file") ? invocation.get_required_value("file") : "",
      .branch = invocation.has_option("branch") ? invocation.get_required_value("branch") : ""};
  const query::SessionList session_list = query::list_sessions(
      open_lake_for_reading(invocation), filter, session_filter,
      invocation.has_option("resume") || invocation.is_json_requested() ? query::ResumeKeys::included
                                                                        : query::ResumeKeys::omitted);
  const sql::ResultSet& rows = session_list.rows;
  if (invocation.is_json_requested()) {
    tl::println("{}", session_list.to_json());
  } else if (invocation.has_option("resume") && !rows.empty()) {
    print_resume_commands(session_list);
  } else {
    print_rows(invocation, rows, make_session_fields(invocation), "no sessions match");
  }
  if (session_list.total_count > rows.size()) print_limit_notice(filter.limit, session_list.total_count);
  return 0;
}

}  // namespace

Command make_sessions_command() {
  return {.name = "sessions",
          .summary = "List conversations, newest first",
          .options = make_listing_options({
              {"interrupted", "", "only sessions that stopped without a reply"},
              {"file", "PATH", "only sessions that changed this file (a path suffix is accepted)"},
              {"branch", "NAME", "only sessions that worked on this git branch"},
              {"resume", "", "show the command that resumes each session in its client"},
          }),
          .run = run_sessions};
}

}  // namespace tl::cli
