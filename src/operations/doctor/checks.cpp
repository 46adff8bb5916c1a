#include "operations/doctor/checks.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "adapters/common/line_reader.hpp"
#include "adapters/hooks/hook_segment.hpp"
#include "adapters/hooks/hooks.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/term/format_count.hpp"
#include "base/text.hpp"
#include "ingest/coverage.hpp"
#include "ingest/field_masker.hpp"
#include "ingest/stream/status.hpp"
#include "integrations/oko/index.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/tama/segments.hpp"
#include "query/sql/duckdb.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/copy_import.hpp"
#include "storage/identity.hpp"
#include "storage/lease.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition.hpp"

namespace tl::doctor {
namespace {

struct CheckOutcome {
  Severity severity;
  std::string detail;
};

CheckOutcome make_ok(std::string detail) { return {Severity::ok, std::move(detail)}; }
CheckOutcome make_warning(std::string detail) { return {Severity::warning, std::move(detail)}; }
CheckOutcome make_error(std::string detail) { return {Severity::error, std::move(detail)}; }

std::string format_truncated_list(std::vector<std::string> items) {
  constexpr std::size_t kMaxListedItems = 5;
  const std::size_t omitted_count = items.size() - std::min(items.size(), kMaxListedItems);
  items.resize(items.size() - omitted_count);
  return join(items, ", ") + (omitted_count > 0 ? tl::format(" and {} more", omitted_count) : "");
}

class CheckRunner {
 public:
  explicit CheckRunner(const storage::Layout& layout) : layout_(layout) {}

  std::vector<CheckResult> run() {
    // The other checks depend on `settings_`, so this check runs first. The rotation below reports it last.
    run_check("settings", &CheckRunner::check_settings);
    run_check("state-root", &CheckRunner::check_state_root);
    run_check("cursors", &CheckRunner::check_cursors);
    run_check("sources", &CheckRunner::check_sources);
    run_check("source-integrity", &CheckRunner::check_source_integrity);
    run_check("duckdb", &CheckRunner::check_duckdb);
    run_check("oko-cli", &CheckRunner::check_oko_cli);
    run_check("oko-index", &CheckRunner::check_oko_index);
    run_check("source-formats", &CheckRunner::check_source_formats);
    run_check("stream", &CheckRunner::check_stream);
    run_check("retention", &CheckRunner::check_retention);
    run_check("old-rows", &CheckRunner::check_lake_format);
    run_check("ledger", &CheckRunner::check_ledger);
    run_check("conflict-copies", &CheckRunner::check_conflict_copies);
    std::ranges::rotate(results_, results_.begin() + 1);
    return std::move(results_);
  }

 private:
  void run_check(std::string_view name, CheckOutcome (CheckRunner::*check)()) {
    CheckOutcome outcome;
    try {
      outcome = (this->*check)();
    } catch (const Error& failure) {
      outcome = make_error(failure.what());
    }
    results_.push_back({name, outcome.severity, ingest::mask_message(outcome.detail, settings_.masking)});
  }

  CheckOutcome check_state_root() {
    const std::string& root = layout_.get_root();
    if (!exists(root)) return make_ok(root + " will be created by the first backfill or stream");
    if (!is_directory(root)) return make_error(root + " is not a directory");
    if (::access(root.c_str(), R_OK | W_OK | X_OK) != 0) throw IoError("access", root, errno);
    if (const auto lock_owner = storage::find_live_legacy_writer(layout_)) {
      return make_warning(
          tl::format("Transcript Lake 0.x ({}) is writing to {}; stop it", *lock_owner, root));
    }
    return make_ok(root);
  }

  CheckOutcome check_cursors() {
    cursors_.emplace(layout_).require_file_if_lake_has_events();
    // Called only to throw if the events or labels directory is unreadable.
    storage::list_partitions(layout_);
    stat_files(layout_.get_labels_directory(), ".ndjson");
    return make_ok(cursors_->has_file() ? layout_.get_cursors_path() : "none yet");
  }

  CheckOutcome check_ledger() {
    storage::require_ledger(layout_);
    return make_ok(exists(layout_.get_ledger_path()) ? layout_.get_ledger_path() : "none yet");
  }

  CheckOutcome check_conflict_copies() {
    // List the copies that contain unique rows first, because `format_truncated_list` drops the tail.
    std::vector<std::string> copies;
    std::vector<std::string> redundant_copies;
    for (const storage::Partition& copy : storage::list_partition_copies(layout_)) {
      const std::uint64_t row_count = storage::count_rows_only_in_copy(
          copy.path, storage::find_original_partition(layout_, copy.path).value_or(""));
      if (row_count == 0) {
        redundant_copies.push_back(copy.path);
      } else {
        copies.push_back(
            tl::format("{} ({} not in its original)", copy.path, term::format_count(row_count, "row")));
      }
    }
    const bool has_unique_rows = !copies.empty();
    std::ranges::move(redundant_copies, std::back_inserter(copies));
    std::ranges::move(oko::list_copies(layout_), std::back_inserter(copies));
    const std::vector<std::string> record_copies = storage::list_ledger_and_label_copies(layout_);
    std::vector<std::string> messages;
    if (!copies.empty()) {
      messages.push_back(tl::format(
          "these conflict copies are ignored by all readers: {}. {}", format_truncated_list(copies),
          has_unique_rows
              ? "'transcript-lake backfill' imports the rows that the lake lacks and has not forgotten or "
                "replaced; review the remaining rows, then delete the copies"
              : "They can be deleted"));
    }
    if (!record_copies.empty()) {
      messages.push_back(
          tl::format("append the lines that exist only in {} to the original file, then delete the copy",
                     format_truncated_list(record_copies)));
    }
    return messages.empty() ? make_ok("none") : make_warning(join(messages, "; "));
  }

  CheckOutcome check_settings() {
    settings_ = load_settings();
    sources_.emplace(adapters::HomeEnvironment::from_environment(), settings_);
    const std::string path = get_settings_path();
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return make_ok("none at " + path);
    const bool exposes_secrets =
        !settings_.masking.secrets.empty() && (status.st_mode & (S_IRGRP | S_IROTH)) != 0;
    return exposes_secrets
               ? make_warning(path + " contains secrets and is readable by other users; run chmod 600 on it")
               : make_ok(path);
  }

  CheckOutcome check_sources() {
    if (!sources_) sources_.emplace(adapters::HomeEnvironment::from_environment(), Settings{});
    listing_ = sources_->list_sources();
    if (!listing_.errors.empty()) return make_error(listing_.errors.front().message);
    std::map<std::string_view, std::size_t> file_counts;
    for (const adapters::Source& source : listing_.sources) ++file_counts[source.adapter->runtime];
    const std::size_t segment_count =
        adapters::list_segments(adapters::get_ready_directory(sources_->get_home())).size();
    if (segment_count > 0) file_counts[adapters::kHooks.runtime] += segment_count;
    if (file_counts.empty())
      return make_warning(
          "no transcripts were found; 'transcript-lake sources' lists the search directories");
    std::vector<std::string> count_descriptions;
    count_descriptions.reserve(file_counts.size());
    for (const auto& [runtime, count] : file_counts)
      count_descriptions.push_back(tl::format("{} ({} files)", runtime, count));
    return make_ok(join(count_descriptions, ", "));
  }

  void for_each_problem(
      const std::function<void(const std::string&, const model::ParseProblems&)>& visit) const {
    if (!cursors_) return;
    cursors_->for_each([&](const std::string& path, const storage::Cursor& cursor) {
      if (cursor.metadata) visit(path, cursor.metadata->problems);
    });
  }

  CheckOutcome check_source_integrity() {
    std::vector<std::string> failures;
    if (sources_) {
      failures = tama::find_segment_problems(adapters::get_ready_directory(sources_->get_home()),
                                             cursors_ ? &*cursors_ : nullptr);
    }
    std::vector<std::string> oversized_line_reports;
    for_each_problem([&](const std::string& path, const model::ParseProblems& problems) {
      if (!problems.error.empty() && !is_known_absent(path)) failures.push_back(problems.error);
      if (problems.oversized_count > 0)
        oversized_line_reports.push_back(tl::format("{} in {}", problems.oversized_count, path));
    });
    if (!failures.empty()) return make_error(format_truncated_list(failures));
    if (oversized_line_reports.empty()) return make_ok("every source could be read");
    return make_warning(tl::format("lines longer than {} MiB were skipped: {}", adapters::kMaxLineBytes >> 20,
                                   format_truncated_list(oversized_line_reports)));
  }

  CheckOutcome check_source_formats() {
    std::uint64_t malformed_line_count = 0;
    std::vector<std::string> malformed_paths;
    std::map<std::string, std::uint64_t> unknown_type_counts;
    for_each_problem([&](const std::string& path, const model::ParseProblems& problems) {
      malformed_line_count += problems.malformed_count;
      if (problems.malformed_count > 0) malformed_paths.push_back(path);
      const auto source = std::ranges::lower_bound(listing_.sources, path, {}, &adapters::Source::path);
      const bool is_listed = source != listing_.sources.end() && source->path == path;
      for (const auto& [type, count] : problems.unknown_type_counts) {
        unknown_type_counts[is_listed ? concat({source->adapter->runtime, " ", type}) : type] += count;
      }
    });
    std::vector<std::string> messages;
    if (malformed_line_count > 0)
      messages.push_back(tl::format("{}, in {}", term::format_count(malformed_line_count, "malformed line"),
                                    format_truncated_list(malformed_paths)));
    std::vector<std::string> type_descriptions;
    type_descriptions.reserve(unknown_type_counts.size());
    for (const auto& [type, count] : unknown_type_counts)
      type_descriptions.push_back(tl::format("{} ({})", type, count));
    if (!type_descriptions.empty())
      messages.push_back("unknown record types, so a client may have changed its format: " +
                         join(type_descriptions, ", "));
    return messages.empty() ? make_ok("every line was parsed") : make_warning(join(messages, "; "));
  }

  CheckOutcome check_duckdb() {
    const auto program = sql::find_duckdb();
    if (!program) return make_warning(sql::describe_missing_duckdb());
    const std::string version(trim(run_captured({*program, "--version"}).stdout_text));
    if (version.starts_with("v1.5.")) return make_ok(tl::format("{} ({})", *program, version));
    return make_warning(tl::format("{} is '{}'; the views are written for DuckDB 1.5", *program, version));
  }

  CheckOutcome check_oko_cli() {
    const auto program = find_program(oko::get_program_name());
    return program ? make_ok(*program)
                   : make_warning(oko::get_program_name() +
                                  " was not found; only 'oko-refresh' and 'rebuild-oko --reindex' need it");
  }

  CheckOutcome check_oko_index() {
    const oko::IndexSummary index = oko::summarize_index(oko::get_index_path(settings_));
    if (index.error) return make_warning(*index.error);
    return make_ok(index.exists ? index.path : "none at " + index.path);
  }

  CheckOutcome check_stream() {
    const stream::StreamStatus status = stream::read_status(layout_);
    if (status.file_state == stream::StreamStatus::FileState::invalid) return make_error(status.error);
    if (status.is_running && !status.error.empty()) return make_error(status.error);
    const ingest::SourceCoverage coverage =
        cursors_ ? ingest::compute_coverage(*cursors_, listing_.sources) : ingest::SourceCoverage{};
    std::string detail = status.is_running        ? "running"
                         : status.state == "dead" ? "died without stopping"
                                                  : "not running";
    const bool is_stale = !status.is_running && coverage.stale_count > 0;
    if (is_stale)
      detail += tl::format("; the lake is behind on {}", term::format_count(coverage.stale_count, "source"));
    if (coverage.history_count > 0)
      detail += tl::format("; 'transcript-lake backfill' adds {}",
                           term::format_count(coverage.history_count, "older source"));
    return is_stale || coverage.history_count > 0 || status.state == "dead" ? make_warning(detail)
                                                                            : make_ok(detail);
  }

  CheckOutcome check_retention() {
    std::set<const adapters::Adapter*> active_adapters;
    for (const adapters::Source& source : listing_.sources) active_adapters.insert(source.adapter);
    std::vector<std::string> notices;
    for (const adapters::Adapter* adapter : active_adapters) {
      if (adapter->describe_retention != nullptr)
        notices.push_back(adapter->describe_retention(sources_->get_home()));
    }
    std::erase(notices, "");
    std::ranges::sort(notices);
    if (notices.empty()) return make_ok("no client is set to delete its transcripts");
    return make_warning(join(notices, "; ") +
                        ". The lake keeps its masked copy, but a rebuild cannot restore those sessions");
  }

  CheckOutcome check_lake_format() {
    const storage::LakeIdentity identity = storage::LakeIdentity::load(layout_);
    if (!identity.needs_migration()) return make_ok("none");
    return make_warning(
        tl::format("the lake has format {}, with an older release's masking and token counts; "
                   "'transcript-lake backfill' or "
                   "'stream' migrates it to format {}",
                   identity.format_version, storage::kFormatVersion));
  }

  const storage::Layout& layout_;
  std::vector<CheckResult> results_;

  // Each member is initialized by the check that reports its load errors.
  Settings settings_;
  std::optional<storage::CursorStore> cursors_;
  std::optional<adapters::SourceLocator> sources_;
  adapters::SourceListing listing_;
};

}  // namespace

std::vector<CheckResult> run_health_checks(const storage::Layout& layout) {
  return CheckRunner(layout).run();
}

}  // namespace tl::doctor
