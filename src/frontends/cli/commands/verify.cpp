// The `verify` and `trace` commands, which compare stored events with their sources.

#include "operations/verify/verify.hpp"

#include "adapters/common/source_input.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/term/format_count.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/progress.hpp"
#include "operations/trace.hpp"
#include "storage/identity.hpp"

namespace tl::cli {
namespace {

using operations::EventTrace;
using operations::VerificationFindings;

std::string format_finding_detail(const operations::FindingKind& kind, std::uint64_t count) {
  return kind.counted_noun.empty() ? std::string(kind.description)
                                   : term::format_count(count, kind.counted_noun) + ' ' + kind.description;
}

void print_json(const VerificationFindings& findings) {
  json::Writer out(2);
  out.begin_object()
      .add_field("ok", findings.differences.empty())
      .add_field("sources", findings.source_count);
  out.add_field("events", findings.event_count).add_key("differences").begin_array();
  for (const auto& [finding_key, difference] : findings.differences) {
    const auto& [kind, subject] = finding_key;
    out.begin_object().add_field("kind", kind.name).add_field("subject", to_valid_utf8(subject));
    out.add_field("count", difference.count)
        .add_field("detail", format_finding_detail(kind, difference.count));
    out.add_key("event_ids").begin_array();
    for (const std::string& id : difference.event_ids) out.add_value(id);
    out.end().end();
  }
  out.end().add_key("notes").begin_array();
  for (const auto& [kind, note_count] : findings.notes) {
    out.begin_object().add_field("kind", kind.name).add_field("count", note_count);
    out.add_field("detail", format_finding_detail(kind, note_count)).end();
  }
  tl::println("{}", out.end().end().get_text());
}

void print_text(const VerificationFindings& findings) {
  const term::Terminal terminal = term::Terminal::detect(stdout);
  for (const auto& [finding_key, difference] : findings.differences) {
    const auto& [kind, subject] = finding_key;
    tl::println("{}: {}\n  {}", terminal.apply_style(term::Style::red, kind.name),
                term::to_single_line(subject), format_finding_detail(kind, difference.count));
    for (const std::string& id : difference.event_ids) tl::println("    {}", id);
  }
  for (const auto& [kind, note_count] : findings.notes)
    tl::println("{}: {}", terminal.apply_style(term::Style::dim, "note"),
                format_finding_detail(kind, note_count));
  tl::println("Compared {} with {}: {}.", term::format_count(findings.event_count, "event"),
              term::format_count(findings.source_count, "source"),
              findings.differences.empty() ? "no differences"
                                           : term::format_count(findings.differences.size(), "difference"));
}

int run_verify(const Invocation& invocation) {
  VerificationFindings findings;
  {
    term::ProgressBar progress("Replaying transcripts");
    operations::verify_lake(require_existing_lake(invocation), load_settings(),
                            make_progress_callback(progress), findings);
  }
  invocation.is_json_requested() ? print_json(findings) : print_text(findings);
  return findings.differences.empty() ? 0 : 1;
}

void print_json(const EventTrace& trace) {
  constexpr std::array<std::string_view, 5> kStateNames{"found", "copy", "derived", "removed", "gone"};
  json::Writer out(2);
  out.begin_object().add_field("event_id", trace.row.event_id).add_field("runtime", trace.row.runtime);
  out.add_field("session_id", model::to_nullable(trace.row.session_id))
      .add_field("machine", trace.row.machine);
  out.add_field("state", kStateNames[static_cast<std::size_t>(trace.state)]);
  out.add_field("source", model::to_nullable(to_valid_utf8(trace.source_path))).add_field("line", trace.line);
  out.add_field("offset", trace.offset)
      .add_field("compressed", adapters::SourceInput::is_compressed(trace.source_path));
  tl::println("{}", out.end().get_text());
}

std::string describe_trace_state(const EventTrace& trace, std::string_view machine) {
  switch (trace.state) {
    case EventTrace::State::found: return "";
    case EventTrace::State::copy: return "Its own source is gone or no longer has it; this is a fork's copy.";
    case EventTrace::State::derived: return "The lake derived the event from this record.";
    case EventTrace::State::removed:
      return "The client has rewritten this source, which no longer has the event.";
    case EventTrace::State::source_missing: break;
  }
  return trace.row.machine == machine
             ? "The source is gone."
             : tl::format("The source is gone, or is only on {}.", term::to_single_line(trace.row.machine));
}

void print_text(const EventTrace& trace, std::string_view machine) {
  const model::EventRow& row = trace.row;
  tl::println("event    {} ({})", row.event_id, term::to_single_line(row.event_type));
  tl::println("session  {} ({})", term::to_single_line(row.session_id), term::to_single_line(row.runtime));
  if (!trace.source_path.empty())
    tl::println("source   {}", term::escape_control_characters(trace.source_path));
  if (trace.line) tl::println("line     {}", *trace.line);
  if (trace.offset) {
    tl::println("offset   {}{}", *trace.offset,
                adapters::SourceInput::is_compressed(trace.source_path) ? " (once decompressed)" : "");
  }
  if (const std::string text = describe_trace_state(trace, machine); !text.empty()) tl::println("{}", text);
}

int run_trace(const Invocation& invocation) {
  const Settings settings = load_settings();
  const adapters::SourceLocator sources(adapters::HomeEnvironment::from_environment(), settings);
  const storage::Layout layout = require_existing_lake(invocation);
  const EventTrace result = operations::trace_event(layout, sources, invocation.get_operands().front());
  invocation.is_json_requested()
      ? print_json(result)
      : print_text(result, storage::LakeIdentity::load(layout).get_machine_name(settings.machine_name));
  return 0;
}

}  // namespace

Command make_verify_command() {
  return {.name = "verify",
          .summary = "Replay the transcripts, and report each difference from the lake",
          .options = {kJsonOption},
          .run = run_verify,
          .details =
              "Also checks the Oko files, the catalog, the cursors, the search index and the Parquet cache.\n"
              "Exits 1 if there is a difference. It modifies nothing, and the stream may keep running."};
}

Command make_trace_command() {
  return {.name = "trace",
          .operands = "EVENT_ID",
          .summary = "Locate a stored event in its client's transcript",
          .options = {kJsonOption},
          .run = run_trace,
          .details =
              "EVENT_ID is an id or a unique prefix of one. Prints the current file, line number and byte "
              "offset,\n"
              "but never the line's content, which is not masked."};
}

}  // namespace tl::cli
