// The `backfill` and `rebuild` commands, which ingest every source once.

#include "adapters/registry.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/term/format_count.hpp"
#include "base/term/table.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/caches.hpp"
#include "frontends/cli/command.hpp"
#include "frontends/cli/migration.hpp"
#include "frontends/cli/progress.hpp"
#include "frontends/cli/results.hpp"
#include "ingest/ingestor.hpp"
#include "ingest/stream/settings_guard.hpp"
#include "operations/forget.hpp"
#include "operations/missing_sessions.hpp"
#include "operations/propagate_secrets.hpp"
#include "operations/publish/state.hpp"
#include "query/resume.hpp"
#include "storage/identity.hpp"
#include "storage/resolutions.hpp"

namespace tl::cli {
namespace {

constexpr Option kSourceOption{"source", "RUNTIME", "only this client, such as claude or codex",
                               adapters::get_runtime_names};

struct BackfillResult {
  ingest::IngestReport report;
  Millis duration_ms = 0;

  [[nodiscard]] bool is_partial() const { return report.get_total().failure_count > 0; }
};

// `--data-dir` may name a temporary lake, which must not take over Tama's binding.
tama::Mode choose_tama_mode(const Invocation& invocation) {
  if (invocation.has_option("to")) return tama::Mode::store_only;
  return invocation.has_data_dir() ? tama::Mode::keep_binding : tama::Mode::bind;
}

// A user stops using a settings file by deleting it and running `backfill`, so that case only warns. If the
// recorded file still exists, this process has a different environment (such as cron without
// XDG_CONFIG_HOME), which is an error.
stream::LoadedSettings load_backfill_settings(const storage::Layout& layout) {
  stream::LoadedSettings loaded_settings = stream::load_stable_settings("");
  const std::string recorded_path = stream::read_recorded_settings_path(layout);
  if (!loaded_settings.path.empty() || recorded_path.empty() ||
      !storage::LakeIdentity::load(layout).has_origin(get_env("HOME")))
    return loaded_settings;
  if (exists(recorded_path)) {
    throw Error(tl::format(
        "the lake was ingested with the settings file {}, but XDG_CONFIG_HOME and HOME resolve to {}, "
        "which is missing; restore those variables, or create that file",
        recorded_path, get_settings_path()));
  }
  tl::eprintln("warning: the settings file {} is missing; its ignored projects and secrets no longer apply",
               term::to_single_line(recorded_path));
  return loaded_settings;
}

BackfillResult ingest_all_sources(const Invocation& invocation, const storage::Layout& layout) {
  const Millis start_time_ms = monotonic_now();
  const std::string runtime = invocation.get_choice(kSourceOption.name, adapters::get_runtime_names());
  const stream::LoadedSettings loaded_settings = load_backfill_settings(invocation.get_layout());
  const Settings& settings = loaded_settings.settings;
  const adapters::SourceLocator sources(adapters::HomeEnvironment::from_environment(), settings);
  migrate_lake(layout, settings, {.should_read_sources_without_rows = true});
  term::ProgressBar progress("Reading transcripts");
  ingest::Ingestor ingestor(Disk::get_default(), layout, settings, sources,
                            {.runtime = runtime,
                             .tama_mode = choose_tama_mode(invocation),
                             .should_record_origin = !invocation.has_option("to"),
                             .on_progress = make_progress_callback(progress)});
  ingestor.open();
  if (!invocation.has_option("to")) stream::record_settings_path(layout, loaded_settings.path);
  BackfillResult result{ingestor.ingest_all()};
  ingestor.propagate_secrets(operations::propagate_secrets);
  ingestor.checkpoint();
  progress.clear();
  result.duration_ms = monotonic_now() - start_time_ms;

  for (const std::string& warning : result.report.warnings)
    tl::eprintln("warning: {}", term::to_single_line(warning));
  if (const std::uint64_t malformed_count = result.report.get_total().malformed_count; malformed_count > 0) {
    tl::eprintln("warning: skipped {}; 'transcript-lake doctor' lists the affected files",
                 term::format_count(malformed_count, "malformed line"));
  }
  return result;
}

void print_json(const BackfillResult& result) {
  json::Writer out(2);
  out.begin_object().add_key("perRuntime").begin_object();
  for (const auto& [runtime, counters] : result.report.counters_by_runtime) {
    out.add_key(runtime)
        .begin_object()
        .add_field("files", counters.file_count)
        .add_field("events", counters.event_count);
    out.add_field("maskedHits", counters.get_masked_hit_count())
        .add_field("skipped", counters.skipped_count)
        .add_field("failures", counters.failure_count)
        .end();
  }
  const ingest::IngestCounters total = result.report.get_total();
  json::write_field(out.end(), ingest::make_mask_counts_field(total.mask_counts));
  out.add_field("durationMs", result.duration_ms)
      .add_field("partial", result.is_partial())
      .add_field("failures", total.failure_count);
  tl::println("{}", out.end().get_text());
}

void print_table(const BackfillResult& result, const storage::Layout& layout) {
  using term::ColumnFormat;
  term::Table table({{"runtime"},
                     {"files read", ColumnFormat::number},
                     {"unchanged", ColumnFormat::number},
                     {"new events", ColumnFormat::number},
                     {"values masked", ColumnFormat::number},
                     {"failures", ColumnFormat::number}});
  for (const auto& [runtime, counters] : result.report.counters_by_runtime) {
    table.add_row({std::string(runtime), format_number(counters.file_count),
                   format_number(counters.skipped_count), format_number(counters.event_count),
                   format_number(counters.get_masked_hit_count()), format_number(counters.failure_count)});
  }
  if (table.empty()) {
    tl::println("No transcripts were found. 'transcript-lake sources' shows where they are looked for.");
    return;
  }
  table.print();
  tl::println("Added {} events to {} in {:.1f} s.", format_number(result.report.get_total().event_count),
              term::to_single_line(layout.get_root()), static_cast<double>(result.duration_ms) / kSecond);
}

int run_backfill(const Invocation& invocation) {
  const storage::Layout layout = invocation.get_layout();
  const BackfillResult result = ingest_all_sources(invocation, layout);
  update_caches_or_warn(layout);
  invocation.is_json_requested() ? print_json(result) : print_table(result, layout);
  return result.is_partial() ? 1 : 0;
}

int run_rebuild(const Invocation& invocation) {
  const storage::Layout current_layout = invocation.get_layout();
  const storage::Layout target_layout(to_absolute_path(invocation.get_required_value("to")));
  if (is_within_resolved(target_layout.get_root(), current_layout.get_root())) {
    throw Error(
        tl::format("--to {} must be outside the current lake {}; use 'transcript-lake backfill' to update "
                   "the current lake",
                   target_layout.get_root(), current_layout.get_root()));
  }
  if (exists(target_layout.get_root()) &&
      (!is_directory(target_layout.get_root()) || !list_directory(target_layout.get_root()).empty())) {
    throw Error(
        tl::format("--to must name a new or empty directory, and {} is not empty", target_layout.get_root()));
  }
  const std::string runtime = invocation.get_choice(kSourceOption.name, adapters::get_runtime_names());
  operations::copy_tombstones(Disk::get_default(), current_layout, target_layout, load_settings());
  publishing::copy_publish_state(current_layout, target_layout);
  for (const std::string& error :
       storage::import_resolutions(Disk::get_default(), current_layout, target_layout).input_errors)
    tl::eprintln("warning: {}", term::to_single_line(error));
  const BackfillResult result = ingest_all_sources(invocation, target_layout);
  print_json(result);
  if (const std::size_t missing_session_count =
          operations::count_missing_sessions(current_layout, target_layout, runtime);
      missing_session_count > 0) {
    tl::eprintln(
        "note: the current lake has {} with no transcript here any more. To keep them, run:\n"
        "  transcript-lake --data-dir {} merge {}",
        term::format_count(missing_session_count, "session"),
        term::to_single_line(query::quote_shell_word(target_layout.get_root())),
        term::to_single_line(query::quote_shell_word(current_layout.get_root())));
  }
  return result.is_partial() ? 1 : 0;
}

}  // namespace

Command make_backfill_command() {
  return {
      .name = "backfill",
      .summary = "Add every transcript on this machine to the lake",
      .options = {kSourceOption, kJsonOption},
      .run = run_backfill,
      .details = "Ingests the events that the lake lacks, without duplicates. The stream may keep running."};
}

Command make_rebuild_command() {
  return {
      .name = "rebuild",
      .summary = "Replay the transcripts into a separate, empty lake",
      .options = {{"to", "DIR", "the new lake's directory (required)"}, kSourceOption, kJsonOption},
      .run = run_rebuild,
      .details =
          "Prints a JSON summary, and does not modify the current lake. Forgotten sessions stay excluded,\n"
          "and resolved secrets stay resolved. Use 'merge' to copy the labels, and the sessions whose\n"
          "transcripts the clients have deleted."};
}

}  // namespace tl::cli
