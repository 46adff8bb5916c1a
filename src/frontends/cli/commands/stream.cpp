#include "ingest/stream/stream.hpp"

#include "frontends/cli/command.hpp"
#include "frontends/cli/migration.hpp"
#include "operations/propagate_secrets.hpp"

namespace tl::cli {
namespace {

int run_stream(const Invocation& invocation) {
  const storage::Layout layout = invocation.get_layout();
  stream::run(
      layout,
      invocation.is_json_requested() ? stream::StreamLog::Format::json : stream::StreamLog::Format::text,
      invocation.has_data_dir() ? tama::Mode::keep_binding : tama::Mode::bind, operations::propagate_secrets,
      [&](const Settings& settings, const std::atomic<bool>* stop) {
        migrate_lake(
            layout, settings,
            {.holds_stream_lock = true, .should_read_sources_without_rows = true, .stop_flag = stop});
      });
  return 0;
}

}  // namespace

Command make_stream_command() {
  return {
      .name = "stream",
      .summary = "Follow every agent as it writes, until interrupted",
      .options = {{"json", "", "log one JSON object per line"}},
      .run = run_stream,
      .details =
          "Catches up on what changed while it was not running. Transcripts that are older than the lake\n"
          "are read only once they change; 'transcript-lake backfill' adds them all."};
}

}  // namespace tl::cli
