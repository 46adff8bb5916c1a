#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/format_count.hpp"
#include "base/term/table.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "config/settings/settings.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/progress.hpp"
#include "operations/publish/publisher.hpp"

namespace tl::cli {
namespace {

int run_publish(const Invocation& invocation) {
  const auto destination = publishing::Destination::from_address(invocation.get_operands().front());
  const Settings settings = load_settings();
  const storage::Layout layout = invocation.get_layout();
  if (exists(layout.get_cursors_path())) open_lake_for_reading(invocation);
  term::ProgressBar progress("Publishing");
  const publishing::PublishReport report =
      publishing::publish_lake(layout, *destination, settings, make_progress_callback(progress));
  progress.clear();
  for (const std::string& note : report.notes) tl::eprintln("note: {}", term::to_single_line(note));
  const std::string address = term::to_single_line(destination->get_address());
  if (invocation.is_json_requested()) {
    json::Writer out(2);
    out.begin_object().add_field("destination", destination->get_address()).add_field("lake", report.lake_id);
    out.add_field("events", report.event_count)
        .add_field("files", report.file_count)
        .add_field("bytes", report.byte_count);
    tl::println("{}", out.add_field("erased_files", report.erased_file_count).end().get_text());
  } else if (report.file_count + report.erased_file_count == 0) {
    tl::println("{} is up to date.", address);
  } else {
    if (report.file_count > 0)
      tl::println("Published {} to {} as lake {}: {}, {}.", term::format_count(report.event_count, "event"),
                  address, report.lake_id, term::format_count(report.file_count, "file"),
                  format_byte_size(report.byte_count));
    if (report.erased_file_count > 0)
      tl::println("Erased {} from {}.", term::format_count(report.erased_file_count, "outdated file"),
                  address);
  }
  return 0;
}

}  // namespace

Command make_publish_command() {
  return {
      .name = "publish",
      .operands = "DEST",
      .summary = "Write the lake's masked events as Parquet to a directory or s3://, for a team",
      .options = {kJsonOption},
      .run = run_publish,
      .details =
          "Each run uploads new events, and deletes text that 'forget' and 'remask' removed. Many lakes can\n"
          "share one destination, and 'query --from DEST' reads them all.\n\n"
          "For s3://BUCKET/PREFIX, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and where needed\n"
          "AWS_SESSION_TOKEN, AWS_REGION and AWS_ENDPOINT_URL."};
}

}  // namespace tl::cli
