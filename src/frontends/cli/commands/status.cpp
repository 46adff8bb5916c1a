#include "ingest/stream/status.hpp"

#include <array>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/table.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/listing.hpp"
#include "ingest/stream/catch_up.hpp"
#include "integrations/oko/index.hpp"
#include "operations/propagate_secrets.hpp"
#include "query/cost.hpp"
#include "storage/cursors.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition.hpp"

namespace tl::cli {
namespace {

using FileState = stream::StreamStatus::FileState;

std::string_view get_file_state_name(FileState state) {
  constexpr std::array<std::string_view, 3> kNames{"absent", "healthy", "invalid"};
  return kNames[static_cast<std::size_t>(state)];
}

struct PartitionTotals {
  std::size_t partition_count = 0;
  std::uint64_t total_bytes = 0;
};

struct CursorSummary {
  FileState state = FileState::absent;
  std::size_t file_count = 0;
  std::size_t history_file_count = 0;
  std::optional<double> newest_mtime_ms;
  std::string error;
};

struct LakeStatus {
  std::map<std::string, PartitionTotals> partitions;
  CursorSummary cursors;
  stream::StreamStatus stream;
  oko::IndexSummary oko;
};

CursorSummary summarize_cursors(const storage::Layout& layout) {
  CursorSummary summary;
  try {
    const storage::CursorStore cursors(layout);
    cursors.require_file_if_lake_has_events();
    storage::require_ledger(layout);
    if (cursors.has_file()) summary.state = FileState::valid;
    cursors.for_each([&](const std::string& key, const storage::Cursor& cursor) {
      if (key == "ledger") return;
      const bool is_history = cursor.state == storage::Cursor::State::history;
      ++(is_history ? summary.history_file_count : summary.file_count);
      if (!is_history && cursor.mtime_ms > summary.newest_mtime_ms.value_or(0))
        summary.newest_mtime_ms = cursor.mtime_ms;
    });
  } catch (const Error& error) {
    summary = {.state = FileState::invalid, .error = error.what()};
  }
  return summary;
}

// Writes the stream's last saved summary with `state` replaced by `stream.state`, so that a dead stream is
// not reported as running.
void write_stream_summary(json::Writer& out, const stream::StreamStatus& stream) {
  if (!stream.summary) {
    out.add_null();
    return;
  }
  out.begin_object();
  for (const auto [key, value] : stream.summary.get_members())
    key == "state" ? out.add_field(key, stream.state) : out.add_field(key, value);
  out.end();
}

// The index path depends on the settings, so a failure to load them is returned in `error`.
oko::IndexSummary summarize_oko() {
  try {
    return oko::summarize_index(oko::get_index_path(load_settings()));
  } catch (const Error& error) {
    return {.error = error.what()};
  }
}

// Returns "lake" or "oko", whichever has recorded the later source mtime; otherwise "equal" or "unknown".
std::string_view get_fresher_store(const LakeStatus& status) {
  if (!status.oko.newest_mtime || !status.cursors.newest_mtime_ms) return "unknown";
  const double lake_lead_ms = *status.cursors.newest_mtime_ms - static_cast<double>(*status.oko.newest_mtime);
  if (std::abs(lake_lead_ms) < 1) return "equal";
  return lake_lead_ms > 0 ? "lake" : "oko";
}

void write_freshness(json::Writer& out, const storage::Layout& layout, const LakeStatus& status) {
  const auto& [partitions, cursors, stream, oko] = status;
  out.begin_object().add_field("now", format_iso_time(now())).add_key("oko").begin_object();
  out.add_field("db", oko.path).add_field("exists", oko.exists).add_field("sessions", oko.session_count);
  out.add_field("maxMtimeMs", oko.newest_mtime).add_field("maxActivityMs", oko.newest_activity);
  out.add_field("error", oko.error).end().add_key("lake").begin_object();
  out.add_field("cursors", layout.get_cursors_path()).add_field("exists", exists(layout.get_cursors_path()));
  out.add_field("files", cursors.file_count).add_field("maxMtimeMs", cursors.newest_mtime_ms);
  out.add_field("error", cursors.error.empty() ? std::nullopt : std::optional(cursors.error)).end();
  out.add_field("fresher", get_fresher_store(status)).end();
}

void print_json(const storage::Layout& layout, const LakeStatus& status) {
  const auto& [partitions, cursors, stream, oko] = status;
  json::Writer out(2);
  out.begin_object().add_field("dataDir", layout.get_root()).add_key("partitions").begin_array();
  for (const auto& [runtime, totals] : partitions) {
    out.begin_object()
        .add_field("runtime", runtime)
        .add_field("parts", totals.partition_count)
        .add_field("bytes", totals.total_bytes)
        .end();
  }
  out.end()
      .add_key("cursors")
      .begin_object()
      .add_field("state", get_file_state_name(cursors.state))
      .add_field("files", cursors.file_count);
  out.add_field("newestSourceMtime", cursors.newest_mtime_ms.transform([](double time) {
    return format_iso_time(static_cast<Millis>(time));
  }));
  if (!cursors.error.empty()) out.add_field("error", cursors.error);
  out.add_field("history", cursors.history_file_count).end();
  write_stream_summary(out.add_key("stream")
                           .begin_object()
                           .add_field("state", get_file_state_name(stream.file_state))
                           .add_key("summary"),
                       stream);
  if (stream.file_state == FileState::invalid) out.add_field("error", stream.error);
  out.add_field("running", stream.is_running).end();
  write_freshness(out.add_key("oko"), layout, status);
  tl::println("{}", out.end().get_text());
}

std::string describe_status(const stream::StreamStatus& stream) {
  if (stream.file_state == FileState::invalid) return stream.error;
  if (stream.state == "dead")
    return "dead: the process exited without a clean shutdown; run 'transcript-lake stream'";
  if (!stream.is_running) return "not running; start it with 'transcript-lake stream'";
  return concat({get_non_empty(stream.state, "starting"), stream.error.empty() ? "" : ": ", stream.error});
}

std::string describe_status(const CursorSummary& cursors) {
  if (cursors.state == FileState::invalid) return cursors.error;
  std::string text = tl::format("{} read", cursors.file_count);
  if (cursors.newest_mtime_ms)
    text += ", the newest written " + term::format_local_time(static_cast<Millis>(*cursors.newest_mtime_ms));
  if (cursors.history_file_count > 0)
    text += tl::format("; {} older ones wait for 'transcript-lake backfill'", cursors.history_file_count);
  return text;
}

std::string describe_oko(const LakeStatus& status) {
  if (status.oko.error) return *status.oko.error;
  const std::string_view fresher_store = get_fresher_store(status);
  return tl::format("{} sessions indexed{}", status.oko.session_count.value_or(0),
                    fresher_store == "lake"
                        ? "; the lake is newer, and 'transcript-lake oko-refresh' updates the index"
                        : "");
}

void print_text(const storage::Layout& layout, const LakeStatus& status) {
  tl::println("lake:    {}", term::to_single_line(layout.get_root()));
  tl::println("stream:  {}", term::to_single_line(describe_status(status.stream)));
  tl::println("sources: {}", term::to_single_line(describe_status(status.cursors)));
  if (status.oko.path.empty() && status.oko.error) {
    tl::println("error:   {}; ingestion is suspended until this is fixed",
                term::to_single_line(*status.oko.error));
  } else if (status.oko.exists || status.oko.error) {
    tl::println("oko:     {}", term::to_single_line(describe_oko(status)));
  }
  term::Table table(
      {{"runtime"}, {"partitions", term::ColumnFormat::number}, {"size", term::ColumnFormat::number}});
  for (const auto& [runtime, totals] : status.partitions) {
    table.add_row({runtime, std::to_string(totals.partition_count), format_byte_size(totals.total_bytes)});
  }
  if (table.empty()) return;
  tl::println("");
  table.print();
}

// Prints today's spend for a shell prompt or status bar. Those hide stderr, so staleness is reported on
// stdout.
int print_spend_line(const storage::Layout& layout, SyncMode sync, bool as_json) {
  const bool is_stale =
      stream::CatchUp(layout, operations::propagate_secrets, {.sync = sync}).run().has_value();
  const query::CostTotals spend = query::query_today_cost(layout);
  if (as_json) {
    json::Writer out;
    out.begin_object()
        .add_field("cost_usd", spend.get_known_cost())
        .add_field("tokens_in", spend.tokens_in)
        .add_field("tokens_out", spend.tokens_out);
    tl::println("{}", out.add_field("unpriced_tokens", spend.unpriced_tokens)
                          .add_field("behind", is_stale)
                          .end()
                          .get_text());
  } else {
    std::vector<std::string> amounts;
    if (const auto cost = spend.get_known_cost()) amounts.push_back(tl::format("${:.2f}", *cost));
    if (spend.unpriced_tokens > 0)
      amounts.push_back(term::format_thousands(spend.unpriced_tokens) + " unpriced tokens");
    tl::println("{} today{}", join(amounts, " + "), is_stale ? " (behind)" : "");
  }
  return 0;
}

int run_status(const Invocation& invocation) {
  const storage::Layout layout = invocation.get_layout();
  if (invocation.has_option("line"))
    return print_spend_line(layout, invocation.get_sync_mode(), invocation.is_json_requested());
  warn_if_stale(
      stream::CatchUp(layout, operations::propagate_secrets, {.sync = invocation.get_sync_mode()}).run());
  LakeStatus status{
      .cursors = summarize_cursors(layout), .stream = stream::read_status(layout), .oko = summarize_oko()};
  for (const storage::Partition& partition : storage::list_partitions(layout)) {
    PartitionTotals& totals = status.partitions[partition.runtime];
    ++totals.partition_count;
    totals.total_bytes += partition.version.size;
  }
  invocation.is_json_requested() ? print_json(layout, status) : print_text(layout, status);
  return status.cursors.state == FileState::invalid || status.stream.file_state == FileState::invalid ? 1 : 0;
}

}  // namespace

Command make_status_command() {
  return {.name = "status",
          .summary = "Show the lake's size and whether the stream is running",
          .options = {{"line", "", "print only today's spend, for a prompt or a status bar"}, kJsonOption},
          .run = run_status};
}

}  // namespace tl::cli
