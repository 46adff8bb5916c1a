// The `forget` and `remask` commands, which remove stored text.

#include "operations/forget.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/term/format_count.hpp"
#include "base/term/table.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/migration.hpp"
#include "frontends/cli/results.hpp"
#include "model/event_row.hpp"
#include "operations/publish/state.hpp"
#include "operations/remask.hpp"
#include "query/sql/spill_directory.hpp"

namespace tl::cli {
namespace {

constexpr Option kApplyOption{"apply", "", "apply the changes; without this, only preview them"};
constexpr std::size_t kMaxPrintedSessions = 50;

operations::EditMode get_maintenance_mode(const Invocation& invocation) {
  return invocation.has_option(kApplyOption.name) ? operations::EditMode::apply
                                                  : operations::EditMode::preview;
}

void print_json(const operations::EditReport& changes, bool is_applied) {
  json::Writer out(2);
  out.begin_object().add_field("applied", is_applied).add_field("events", changes.event_count);
  out.add_field("labels", changes.label_count)
      .add_field("partitions", changes.partition_count)
      .add_key("sessions")
      .begin_array();
  for (const auto& [session, change] : changes.sessions) {
    out.begin_object()
        .add_field("runtime", session.runtime)
        .add_field("session_id", model::to_nullable(session.id));
    out.add_field("project", model::to_nullable(change.project))
        .add_field("events", change.event_count)
        .end();
  }
  tl::println("{}", out.end().end().get_text());
}

void print_sessions(const operations::EditReport& changes) {
  term::Table table({{"runtime"},
                     {"session"},
                     {"events", term::ColumnFormat::number},
                     {"project", term::ColumnFormat::path}});
  std::size_t printed_count = 0;
  for (const auto& [session, change] : changes.sessions) {
    if (printed_count++ == kMaxPrintedSessions) break;
    table.add_row({session.runtime, session.id, format_number(change.event_count), change.project});
  }
  if (table.empty()) return;
  table.print();
  if (changes.sessions.size() > kMaxPrintedSessions)
    tl::println("and {} more, which --json lists",
                format_number(changes.sessions.size() - kMaxPrintedSessions));
  tl::println("");
}

struct ChangeReportMessages {
  std::string_view completed_count, preview_prefix, no_change_message;
};

int print_change_report(const Invocation& invocation, const operations::EditReport& changes,
                        const ChangeReportMessages& messages) {
  const bool is_applied = get_maintenance_mode(invocation) == operations::EditMode::apply;
  if (is_applied) sql::remove_stale_spill_directories();
  if (changes.has_completed_pending_rewrite)
    tl::eprintln("note: finished a change that had been interrupted");
  for (const std::string& note : changes.notes) tl::eprintln("note: {}", term::to_single_line(note));
  const bool has_removed_text =
      changes.has_completed_pending_rewrite || (is_applied && changes.event_count + changes.label_count > 0);
  if (has_removed_text && publishing::has_published(invocation.get_layout()))
    tl::eprintln(
        "note: the published files retain the old text until 'transcript-lake publish DEST' runs again");
  if (invocation.is_json_requested()) {
    print_json(changes, is_applied);
  } else if (changes.event_count + changes.label_count == 0) {
    tl::println("{}", messages.no_change_message);
  } else {
    print_sessions(changes);
    tl::println("{} {} and {}.", is_applied ? messages.completed_count : messages.preview_prefix,
                term::format_count(changes.event_count, "event"),
                term::format_count(changes.label_count, "label"));
    tl::println("{}",
                is_applied
                    ? "The clients' own transcripts are untouched. 'transcript-lake compact' rebuilds the\n"
                      "search index and the Parquet cache; until then reads are slower."
                    : "Nothing was changed; --apply does that, and cannot be undone.");
  }
  return 0;
}

int run_forget(const Invocation& invocation) {
  operations::ForgetTarget target{.runtime = parse_runtime_option(invocation)};
  if (invocation.has_option("project") == !invocation.get_operands().empty())
    throw Error("specify exactly one of SESSION and --project PATH");
  if (invocation.has_option("project")) {
    if (!target.runtime.empty())
      throw Error("--runtime cannot be combined with --project, which applies to every runtime");
    target.project = to_absolute_path(invocation.get_required_value("project"));
    if (target.project == "/")
      throw Error("--project / is not allowed: it would forget every existing and future session");
  } else {
    target.session = invocation.get_operands().front();
  }
  const storage::Layout layout = require_existing_lake(invocation);
  const Settings settings = load_settings();
  if (get_maintenance_mode(invocation) == operations::EditMode::apply) migrate_lake(layout, settings);
  operations::EditReport changes = operations::forget_target(Disk::get_default(), layout, settings, target,
                                                             get_maintenance_mode(invocation));
  const bool has_effect = changes.event_count > 0 || !changes.notes.empty();
  if (!target.project.empty() && has_effect)
    changes.notes.push_back(
        tl::format("future sessions in {} or its subdirectories are excluded too", target.project));
  return print_change_report(invocation, changes,
                             {"Removed", "Would remove",
                              has_effect ? "No stored event belongs to it." : "That is forgotten already."});
}

int run_remask(const Invocation& invocation) {
  const storage::Layout layout = require_existing_lake(invocation);
  const Settings settings = load_settings();
  const operations::EditReport changes =
      operations::remask_lake(Disk::get_default(), layout, settings, get_maintenance_mode(invocation));
  // Migrate after remasking, so that the report covers the same rows as the preview.
  if (get_maintenance_mode(invocation) == operations::EditMode::apply) migrate_lake(layout, settings);
  return print_change_report(
      invocation, changes,
      {"Masked more of", "Would mask more of", "All stored text is masked by the current rules."});
}

}  // namespace

Command make_forget_command() {
  return {.name = "forget",
          .operands = "[SESSION]",
          .summary = "Remove a session or a project, and exclude it from future ingestion",
          .options = {{"project", "PATH", "every session that started in this directory or below it"},
                      {kRuntimeOption.name, kRuntimeOption.value_name,
                       "the session's client, if its id is ambiguous"},
                      kApplyOption,
                      kJsonOption},
          .run = run_forget,
          .details =
              "SESSION is an id or a unique prefix of one. Its sub-agents, hook decisions and labels are "
              "removed\n"
              "too. The clients' own transcripts are not modified, and the stream may keep running."};
}

Command make_remask_command() {
  return {.name = "remask",
          .summary = "Apply the current masking rules to the stored events",
          .options = {kApplyOption, kJsonOption},
          .run = run_remask,
          .details =
              "To remove a secret that was stored unmasked, first add it to the settings file:\n\n"
              "  [masking]\n  secrets = [\"the value\"]\n\n"
              "Leave it there, so that it is masked whenever its transcript is read again."};
}

}  // namespace tl::cli
