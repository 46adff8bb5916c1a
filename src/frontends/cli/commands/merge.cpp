#include "operations/merge/merge.hpp"

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/path.hpp"
#include "base/term/format_count.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/caches.hpp"
#include "frontends/cli/command.hpp"
#include "frontends/cli/progress.hpp"
#include "frontends/cli/results.hpp"

namespace tl::cli {
namespace {

constexpr std::size_t kMaxPrintedCorruptLines = 20;

void print_merge_result(const Invocation& invocation, const operations::MergeResult& result) {
  if (invocation.is_json_requested()) {
    json::Writer out(2);
    out.begin_object()
        .add_field("events", result.added_event_count)
        .add_field("labels", result.added_label_count);
    out.add_field("present", result.existing_event_count)
        .add_field("keptOut", result.excluded_event_count)
        .add_field("remasked", result.remasked_event_count);
    tl::println("{}", out.add_field("damaged", result.input_errors.size()).end().get_text());
    return;
  }
  tl::println("Added {} and {}; the lake had {} already.",
              term::format_count(result.added_event_count, "event"),
              term::format_count(result.added_label_count, "label"),
              term::format_count(result.existing_event_count, "event"));
  if (result.added_resolution_count > 0)
    tl::println("Added {} of secrets.", term::format_count(result.added_resolution_count, "resolution"));
  if (result.remasked_event_count > 0)
    tl::println("Today's rules masked more of {}.", format_number(result.remasked_event_count));
  if (result.excluded_event_count > 0)
    tl::println("Left out {} that are forgotten or ignored.", format_number(result.excluded_event_count));
}

int run_merge(const Invocation& invocation) {
  const storage::Layout layout = invocation.get_layout();
  const storage::Layout source_layout(to_absolute_path(invocation.get_operands().front()));
  term::ProgressBar progress("Merging");
  const operations::MergeResult result = operations::merge_lake(
      Disk::get_default(), layout, source_layout, load_settings(), make_progress_callback(progress));
  progress.clear();
  if (result.added_event_count > 0) update_caches_or_warn(layout);
  print_merge_result(invocation, result);
  if (result.source_tombstone_count > 0) {
    tl::eprintln("note: the other lake has forgotten {} that this lake contains; 'forget' removes them here",
                 term::format_count(result.source_tombstone_count, "session"));
  }
  if (result.input_errors.empty()) return 0;
  std::string message =
      tl::format("lake {} has {}. All other lines were merged; repair these and run merge again:",
                 term::to_single_line(source_layout.get_root()),
                 term::format_count(result.input_errors.size(), "corrupt line"));
  for (std::size_t index = 0; index < std::min(result.input_errors.size(), kMaxPrintedCorruptLines); ++index)
    message += "\n  " + term::to_single_line(result.input_errors[index]);
  throw Error(message);
}

}  // namespace

Command make_merge_command() {
  return {.name = "merge",
          .operands = "OTHER_LAKE",
          .summary = "Add another lake's events and labels to this one",
          .options = {kJsonOption},
          .run = run_merge,
          .details =
              "Each event is added once, retains its machine name, and is masked with the current rules. "
              "Sessions\n"
              "that this lake has forgotten are excluded. The other lake is not modified."};
}

}  // namespace tl::cli
