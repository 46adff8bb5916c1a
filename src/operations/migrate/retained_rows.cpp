#include "operations/migrate/retained_rows.hpp"

#include <deque>
#include <mutex>

#include "adapters/common/source_input.hpp"
#include "base/parallel.hpp"
#include "ingest/secrets/context_tracker.hpp"
#include "operations/migrate/hit_upgrade.hpp"
#include "operations/migrate/legacy_rows.hpp"
#include "operations/migrate/source_content_index.hpp"
#include "operations/replay.hpp"
#include "operations/row_masker.hpp"
#include "storage/partition_file.hpp"
#include "storage/rewrite.hpp"

namespace tl::operations {
namespace {

model::Usage read_row_usage(const model::StoredRow& row) {
  return model::read_usage(row.extra, row.fields["tokens_out"].get_integer());
}

Key get_row_usage_key(const model::StoredRow& row) {
  return storage::compute_usage_key(row.usage_runtime, row.extra["usage_key"].get_text());
}

// A newline just before `cursor.offset` suggests that `source` was only appended to.
bool is_append_only_since_cursor(const adapters::Source& source, const storage::Cursor& cursor) {
  if (cursor.offset == 0 || adapters::SourceInput::is_compressed(source.path)) return true;
  try {
    return File(source.path).read_at(cursor.offset - 1, 1) == "\n";
  } catch (const Error&) {
    return true;  // Ingest also fails to read it, and reports the error.
  }
}

// Adds the sources of `group` that `overrides` does not exclude to `content_index`, and returns them.
std::vector<adapters::Source> index_group_sources(SourceContentIndex& content_index, const SourceGroup& group,
                                                  const storage::CursorStore& cursors,
                                                  const RetentionOverrides& overrides,
                                                  adapters::ReaderWorkspace& workspace) {
  std::vector<adapters::Source> sources;
  for (const adapters::Source& source : group.sources) {
    if (overrides.source_paths.contains(source.path)) continue;
    sources.push_back(source);
    if (group.partition_indexes.empty()) continue;
    const auto cursor = cursors.find(source.path);
    const bool is_truncated = cursor && cursor->state == storage::Cursor::State::unmigrated &&
                              !is_append_only_since_cursor(source, *cursor);
    try {
      content_index.add_source(source, is_truncated, workspace);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)

      // Ingest reports the same error, and the next attempt omits the source.
    }
  }
  return sources;
}

struct CopyWorker {
  CopyWorker(const Settings& settings, ingest::SecretRegistry& secrets)
      : masker(settings.masking), row_masker(settings.masking, &secrets) {}
  mask::Masker masker;
  RowMasker row_masker;
  ingest::ContextTracker context_tracker;
  json::Parser row_parser, parser;
};

class RowCopier {
 public:
  RowCopier(const PreMigrationLake& old_lake, SupersededRows& superseded, RetainedRows& retained)
      : old_lake_(old_lake), superseded_(superseded), retained_(retained) {}

  // Returns the line to store. Thread-safe.
  std::string copy_row(const model::StoredRow& row, std::string_view line, LegacyRowConverter& converter,
                       CopyWorker& worker) {
    RowPatch patch;
    if (!row.id) converter.convert_row(row, patch);
    upgrade_hits(row, worker.masker, patch);
    const SessionRef session = get_session_ref(row);
    if (row.is_conversation()) assign_project(row, session, patch);
    {
      const std::scoped_lock lock(mutex_);
      if (row.extra["prompt_tokens"]) add_superseded_usage(row, patch);
      ++retained_.event_count;
      retained_.sessions.insert(session);
      if (row.is_legacy) retained_.legacy_sessions.insert(session);
      if (row.extra["from_seq"]) retained_.inherited_sessions.insert(get_inherited_session(row));
    }
    const std::string patched_line = patch.empty() ? std::string(line) : patch.apply_to(row.fields);
    const mask::TextContext context = worker.context_tracker.add_row(row, worker.parser);
    return worker.row_masker
        .mask_row(patch.empty() ? row.fields : worker.parser.parse(patched_line),
                  RowMasker::DigestTrust::trusted, context)
        .value_or(patched_line);
  }

  std::mutex& get_mutex() { return mutex_; }

 private:
  // Formats 0 and 1 stored a sub-agent's working directory in `project`. Move it to `extra.cwd`.
  void assign_project(const model::StoredRow& row, const SessionRef& session, RowPatch& patch) const {
    const std::string& project = find_root_session(old_lake_.sessions, session).project;
    const std::string_view directory = row.fields["project"].get_text();
    if (!row.extra["sidechain"].is_true() || project.empty() || project == directory) return;
    patch.fields["project"] = json::quote_string(project);
    if (!directory.empty()) patch.extra["cwd"] = json::quote_string(directory);
  }

  // `row` stores only the increase over earlier usage reports of its request. Add the usage of the superseded
  // reports to it, because ingest treats their counts as already stored.
  void add_superseded_usage(const model::StoredRow& row, RowPatch& patch) {
    const Key key = get_row_usage_key(row);
    if (superseded_.usage.find(key) == nullptr) return;
    const model::Usage usage = read_row_usage(row) += std::exchange(superseded_.usage[key], {});
    patch.fields["tokens_in"] = std::to_string(usage.get_tokens_in());
    patch.fields["tokens_out"] = std::to_string(usage.output);
    for (const model::UsageField& counter : model::kExtraUsageFields) {
      if (usage.*counter.member != 0 || row.extra[counter.key])
        patch.extra[counter.key] = std::to_string(usage.*counter.member);
    }
  }

  const PreMigrationLake& old_lake_;
  std::mutex mutex_;  // Guards the members below.
  SupersededRows& superseded_;
  RetainedRows& retained_;
};

}  // namespace

SupersededRows find_superseded_rows(const PreMigrationLake& old_lake, std::span<const SourceGroup> groups,
                                    const RetentionOverrides& overrides, const Settings& settings) {
  SupersededRows superseded;
  superseded.line_flags.resize(old_lake.partitions.size());
  std::vector<adapters::ReaderWorkspace> workspaces(get_worker_count());
  std::mutex mutex;
  parallel_for(groups.size(), [&](std::size_t index, unsigned worker) {
    const SourceGroup& group = groups[index];
    SourceContentIndex content_index(settings, overrides.sessions);
    auto sources = index_group_sources(content_index, group, old_lake.cursors, overrides, workspaces[worker]);
    if (sources.empty()) return;
    KeyMap<model::Usage> usage;
    std::set<SessionRef> sessions;
    bool has_retained_row = false;
    for (const std::size_t partition_index : group.partition_indexes) {
      storage::PartitionFile(old_lake.partitions[partition_index].path)
          .for_each_line([&](std::string_view line, std::uint64_t) {
            const auto row = model::StoredRow::parse(workspaces[worker].parser, line);
            const bool is_superseded = row && content_index.is_row_superseded(*row);
            superseded.line_flags[partition_index].push_back(is_superseded);
            has_retained_row = has_retained_row || !is_superseded;
            if (!is_superseded) return;
            sessions.insert(get_session_ref(*row));
            if (row->extra["usage_key"]) usage[get_row_usage_key(*row)] += read_row_usage(*row);
          });
    }
    // A segment's output files are written atomically, so retain all of its rows if any row is retained.
    if (is_segment(sources.front()) && has_retained_row) {
      for (const std::size_t partition_index : group.partition_indexes)
        superseded.line_flags[partition_index].clear();
      return;
    }
    const std::scoped_lock lock(mutex);
    for (const auto& [key, sum] : usage.get_entries()) superseded.usage[key] += sum;
    superseded.sessions.merge(sessions);
    superseded.sources.append_range(sources);
  });
  std::ranges::sort(superseded.sources, {}, &adapters::Source::path);
  return superseded;
}

RetainedRows copy_retained_rows(Disk& disk, const PreMigrationLake& old_lake, SupersededRows& superseded,
                                const storage::Layout& target, const Settings& settings,
                                ingest::SecretRegistry& secrets) {
  RetainedRows retained;
  RowCopier copier(old_lake, superseded, retained);
  std::deque<CopyWorker> workers;
  while (workers.size() < get_worker_count()) workers.emplace_back(settings, secrets);
  parallel_for(old_lake.partitions.size(), [&](std::size_t index, unsigned worker) {
    const std::vector<bool>& is_superseded = superseded.line_flags[index];
    if (!is_superseded.empty() && !std::ranges::contains(is_superseded, false)) return;
    const std::string_view relative_path = old_lake.layout.get_relative_path(old_lake.partitions[index].path);
    storage::StagingFile staging_file(disk, target.get_path(relative_path));
    LegacyRowConverter converter(relative_path);
    workers[worker].context_tracker = {};
    std::size_t line_index = 0;
    std::uint64_t written_bytes = 0;
    storage::PartitionFile(old_lake.partitions[index].path)
        .for_each_line([&](std::string_view line, std::uint64_t) {
          if (!is_superseded.empty() && is_superseded[line_index++]) return;
          const auto row = model::StoredRow::parse(workers[worker].row_parser, line);
          const std::string output_line =
              row ? copier.copy_row(*row, line, converter, workers[worker])
                  : workers[worker].row_masker.mask_malformed_line(line).value_or(std::string(line));
          staging_file.write(output_line);
          staging_file.write("\n");
          written_bytes += output_line.size() + 1;
        });
    if (written_bytes == 0) return;
    staging_file.flush();
    const std::scoped_lock lock(copier.get_mutex());
    retained.end_offsets.emplace(target.get_path(relative_path), written_bytes);
  });
  return retained;
}

}  // namespace tl::operations
