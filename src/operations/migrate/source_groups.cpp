#include "operations/migrate/source_groups.hpp"

#include <map>

#include "adapters/hooks/hooks.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "ingest/pipeline.hpp"
#include "ingest/source_header.hpp"
#include "integrations/tama/commit_record.hpp"
#include "operations/replay.hpp"
#include "storage/partition.hpp"

namespace tl::operations {
namespace {

class SourceGrouper {
 public:
  void add_source(adapters::Source source, const ingest::SourceHeader& header, bool was_ingested) {
    const std::string_view runtime = source.adapter->runtime;
    const std::string name = get_source_partition_name(source, "");
    const std::string key = is_segment(source)                ? make_key(runtime, "name", name)
                            : ingest::has_one_session(source) ? make_key(runtime, "session", header.session)
                                                              : make_key(runtime, "all", "");
    const auto [entry, is_new] = group_indexes_.try_emplace(key, groups_.size());
    const std::size_t index = entry->second;
    if (is_new) groups_.emplace_back();
    group_indexes_.emplace(make_key(runtime, "name", name), index);
    group_indexes_.emplace(make_key(runtime, "stem", to_hex(sha256(header.stem))), index);
    if (was_ingested) ingested_paths_.insert(source.path);
    groups_[index].sources.push_back(std::move(source));
  }

  void add_partition(const storage::Partition& partition, std::size_t partition_index) {
    const auto group_index = find_group(partition);
    (group_index ? groups_[*group_index] : groups_.emplace_back())
        .partition_indexes.push_back(partition_index);
  }

  std::vector<SourceGroup> finish() && {
    for (SourceGroup& group : groups_) {
      if (!group.partition_indexes.empty()) continue;
      std::erase_if(group.sources,
                    [&](const adapters::Source& source) { return !ingested_paths_.contains(source.path); });
    }
    return std::move(groups_);
  }

 private:
  static std::string make_key(std::string_view runtime, std::string_view kind, std::string_view value) {
    return concat({runtime, "\n", kind, "\n", value});
  }

  [[nodiscard]] std::optional<std::size_t> find_group_index(const std::string& key) const {
    const auto entry = group_indexes_.find(key);
    return entry != group_indexes_.end() ? std::optional(entry->second) : std::nullopt;
  }

  // The partition name derives from the source path. For a moved source, fall back to the file stem or the
  // session id.
  std::optional<std::size_t> find_group(const storage::Partition& partition) {
    const std::string_view runtime = partition.runtime;
    const auto name_match = find_group_index(make_key(runtime, "name", get_file_stem(partition.path)));
    if (name_match || tama::is_segment_output(partition.path)) return name_match;
    if (const auto runtime_group = find_group_index(make_key(runtime, "all", ""))) return runtime_group;
    const auto row = read_row_at(partition.path, 0, parser_);
    if (!row) return std::nullopt;
    const auto stem_match =
        find_group_index(make_key(runtime, "stem", row->extra["source_stem_hash"].get_text()));
    const auto session_match = find_group_index(make_key(runtime, "session", row->session));
    // Format 0 stored a fork's copied rows under the parent's session id, and Kimi's files share one stem.
    return row->is_legacy && stem_match ? stem_match : session_match;
  }

  std::vector<SourceGroup> groups_;
  std::map<std::string, std::size_t> group_indexes_;
  std::set<std::string> ingested_paths_;
  json::Parser parser_;
};

}  // namespace

std::vector<SourceGroup> group_sources(std::vector<adapters::Source> sources,
                                       std::span<const storage::Partition> partitions,
                                       const SessionIndex& sessions, const storage::CursorStore& cursors) {
  std::vector<ingest::SourceHeader> headers(sources.size());
  std::vector<adapters::ReaderWorkspace> workspaces(get_worker_count());
  std::vector<model::EventBatch> batches(get_worker_count());
  parallel_for(sources.size(), [&](std::size_t index, unsigned worker) {
    if (ingest::has_one_session(sources[index]))
      headers[index] = ingest::read_source_header(sources[index], workspaces[worker], batches[worker]);
  });

  SourceGrouper grouper;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto cursor = cursors.find(sources[index].path);
    const bool was_ingested =
        (cursor && cursor->state != storage::Cursor::State::history) ||
        (!headers[index].session.empty() &&
         sessions.contains({std::string(sources[index].adapter->runtime), headers[index].session}));
    grouper.add_source(std::move(sources[index]), headers[index], was_ingested);
  }
  for (std::size_t index = 0; index < partitions.size(); ++index)
    grouper.add_partition(partitions[index], index);
  return std::move(grouper).finish();
}

}  // namespace tl::operations
