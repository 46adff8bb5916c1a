// The `rebuild-oko` and `oko-refresh` commands.

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/format_count.hpp"
#include "base/term/text.hpp"
#include "config/settings/settings.hpp"
#include "frontends/cli/command.hpp"
#include "integrations/oko/index.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/oko/rebuild.hpp"

namespace tl::cli {
namespace {

std::string find_oko_program() {
  const std::string name = oko::get_program_name();
  if (auto program = find_program(name)) return *program;
  throw Error(tl::format("Oko's program {} was not found; add oko-cli to PATH, or set OKO_CLI", name));
}

// Runs Oko's reindex command and writes the result to `out` under the key "reindex". Returns true on success.
bool run_oko_reindex(json::Writer& out) {
  out.add_key("reindex").begin_object();
  try {
    const ProcessResult result = run_captured({find_oko_program(), "transcripts", "reindex", "--json"});
    write_text(stderr, term::escape_control_characters(result.stderr_text));
    out.add_field("ran", true)
        .add_field("status", result.exit_status)
        .add_field("output", to_valid_utf8(trim(result.stdout_text)))
        .end();
    return result.exit_status == 0;
  } catch (const Error& error) {
    tl::eprintln("error: {}", term::to_single_line(error.what()));
    out.add_field("ran", false).add_field("command", oko::get_program_name() + " transcripts reindex --json");
    out.add_field("error", error.what()).end();
    return false;
  }
}

int run_oko_refresh(const Invocation&) {
  return run_attached({find_oko_program(), "transcripts", "reindex"});
}

int run_rebuild_oko(const Invocation& invocation) {
  const Millis start_time_ms = monotonic_now();
  const storage::Layout layout = invocation.get_layout();
  if (!load_settings().is_oko_export_enabled)
    throw Error(tl::format("the Oko projection is disabled in {}", get_settings_path()));
  const oko::RebuildResult result = oko::rebuild_files(Disk::get_default(), layout);
  if (result.malformed_count > 0) {
    tl::eprintln("error: skipped {}, the first in {}",
                 term::format_count(result.malformed_count, "malformed partition line"),
                 term::to_single_line(result.first_malformed_path));
  }
  json::Writer out(2);
  out.begin_object()
      .add_field("outputRoot", oko::get_directory(layout))
      .add_field("sessions", result.session_count)
      .add_field("records", result.record_count);
  out.add_field("written", result.written_count)
      .add_field("unchanged", result.session_count - result.written_count)
      .add_field("pruned", result.pruned_count);
  out.add_field("mode", "full")
      .add_field("malformed", result.malformed_count)
      .add_field("durationMs", monotonic_now() - start_time_ms);
  const bool has_reindex_failed = invocation.has_option("reindex") && !run_oko_reindex(out);
  tl::println("{}", out.end().get_text());
  return result.malformed_count > 0 || has_reindex_failed ? 1 : 0;
}

}  // namespace

Command make_rebuild_oko_command() {
  return {.name = "rebuild-oko",
          .summary = "Rebuild the Oko files from the lake's events",
          .options = {{"reindex", "", "update Oko's index afterwards"}, kJsonOption},
          .run = run_rebuild_oko,
          .details = "Prints a JSON summary. Unchanged files keep their modification times."};
}

Command make_oko_refresh_command() {
  return {
      .name = "oko-refresh",
      .summary = "Update Oko's index",
      .run = run_oko_refresh,
      .details = "Runs 'oko-cli transcripts reindex', or the program in OKO_CLI, and exits with its status."};
}

}  // namespace tl::cli
