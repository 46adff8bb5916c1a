#include "base/format.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/event_output.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/results.hpp"
#include "query/labels.hpp"
#include "query/session.hpp"
#include "storage/labels.hpp"

namespace tl::cli {
namespace {

using term::ColumnFormat;
using term::Style;

int run_label_add(const Invocation& invocation) {
  const std::string aspect = invocation.get_required_value("aspect");
  storage::Label label = storage::Label::create(aspect, invocation.get_required_value("value"),
                                                invocation.get_value("note").value_or(""),
                                                invocation.get_value("source").value_or("manual"));
  const query::IndexSnapshot snapshot(open_lake_for_reading(invocation));
  const query::SessionRef session =
      query::resolve_session(snapshot, invocation.get_operands()[0], parse_runtime_option(invocation));
  label.session = session.id;
  label.runtime = session.runtime;
  storage::append_label(Disk::get_default(), snapshot.get_layout(), label);
  tl::println("{}", invocation.is_json_requested()
                        ? label.to_json(2)
                        : term::to_single_line(tl::format("labelled {} ({}): {} = {}", label.session,
                                                          label.runtime, label.aspect, label.value)));
  return 0;
}

int run_label_list(const Invocation& invocation) {
  const query::ListFilter filter = parse_filter(invocation);
  const storage::Layout layout = open_lake_for_reading(invocation);
  const query::LabelFilter label_filter{
      .session_id = resolve_session_option(invocation, layout, filter.runtime),
      .aspect = storage::Label::normalize_aspect(invocation.get_value("aspect").value_or("")),
      .runtime = filter.runtime,
      .limit = filter.limit + 1};
  print_limited_rows(invocation, query::query_labels(layout, label_filter), filter.limit,
                     {{"ts", {"time", ColumnFormat::fixed, Style::dim}, CellFormat::time},
                      {"session_id", {"session", ColumnFormat::text, Style::cyan}},
                      {"runtime", {"runtime"}},
                      {"aspect", {"aspect", ColumnFormat::text}},
                      {"value", {"value", ColumnFormat::text}},
                      {"note", {"note", ColumnFormat::text}},
                      {"source", {"source", ColumnFormat::text}}},
                     "no labels match");
  return 0;
}

int run_label_aspects(const Invocation& invocation) {
  print_rows(invocation, query::query_label_aspects(open_lake_for_reading(invocation)),
             {{"aspect", {"aspect", ColumnFormat::text}},
              {"values", {"values", ColumnFormat::number}},
              {"labels", {"labels", ColumnFormat::number}},
              {"sessions", {"sessions", ColumnFormat::number}}},
             "no labels yet; 'transcript-lake label add' creates one");
  return 0;
}

}  // namespace

Command make_label_add_command() {
  return {
      .name = "label add",
      .operands = "SESSION",
      .summary = "Label a session",
      .options = {{"aspect", "NAME", "what the label is about, such as reviewed (required)"},
                  {"value", "TEXT", "the label's value (required)"},
                  {"note", "TEXT", "a free-form comment"},
                  {"source", "WHO", "manual (default), human, model or brama, optionally with :NAME"},
                  {"runtime", "NAME", "the client, if several have that session id",
                   adapters::get_runtime_names},
                  kJsonOption},
      .run = run_label_add,
      .details =
          "SESSION is an id or a unique prefix of one. The latest label for an aspect is the effective one.\n"
          "Labels are stored as given and not masked, so keep secrets out of them."};
}

Command make_label_list_command() {
  return {.name = "label list",
          .summary = "List the effective labels, newest first",
          .options = {kSessionOption,
                      {"aspect", "NAME", "only this aspect"},
                      kRuntimeOption,
                      kLimitOption,
                      kJsonOption},
          .run = run_label_list};
}

Command make_label_aspects_command() {
  return {.name = "label aspects",
          .summary = "Count the effective labels by aspect",
          .options = {kJsonOption},
          .run = run_label_aspects};
}

}  // namespace tl::cli
