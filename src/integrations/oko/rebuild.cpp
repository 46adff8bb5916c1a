#include "integrations/oko/rebuild.hpp"

#include "base/parallel.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/oko/projection.hpp"
#include "integrations/oko/session_file.hpp"
#include "model/stored_row.hpp"
#include "storage/partition_file.hpp"

namespace tl::oko {
namespace {

struct PartitionSummary {
  std::set<storage::SessionKey> sessions;
  std::uint64_t malformed_count = 0;
};

PartitionSummary scan_partition(const storage::Partition& partition, json::Parser& parser) {
  PartitionSummary summary;
  std::string last_session;
  storage::PartitionFile(partition.path).for_each_line([&](std::string_view line, std::uint64_t) {
    const auto row = model::StoredRow::parse(parser, line);
    if (!row && !trim(line).empty()) ++summary.malformed_count;
    if (!row || !row->is_conversation() || row->session == last_session) return;
    last_session = row->session;
    summary.sessions.insert(storage::compute_session_key(row->runtime, row->session));
  });
  return summary;
}

}  // namespace

RebuildResult rebuild_files(Disk& disk, const storage::Layout& layout) {
  // Disable the Oko export so that recovery does not regenerate files that this function must count.
  storage::Writer writer(disk, layout, get_projection(Export::off), storage::Writer::CursorFile::optional);
  const storage::WriterLease::Guard lease_guard(writer.get_lease());
  writer.refresh();

  const std::vector<storage::Partition> partitions = storage::list_partitions(layout);
  std::vector<PartitionSummary> summaries(partitions.size());
  std::vector<json::Parser> parsers(get_worker_count());
  parallel_for(partitions.size(), [&](std::size_t index, unsigned worker) {
    summaries[index] = scan_partition(partitions[index], parsers[worker]);
  });

  RebuildResult result;
  std::map<storage::SessionKey, std::vector<std::string>> sessions;
  for (std::size_t index = 0; index < partitions.size(); ++index) {
    for (const storage::SessionKey session : summaries[index].sessions)
      sessions[session].push_back(partitions[index].path);
    if (result.malformed_count == 0 && summaries[index].malformed_count > 0)
      result.first_malformed_path = partitions[index].path;
    result.malformed_count += summaries[index].malformed_count;
  }

  std::set<std::string> projected_paths;
  for (ProjectionResult& file : regenerate_files(writer, sessions)) {
    ++result.session_count;
    result.record_count += file.row_count;
    result.written_count += file.was_written ? 1 : 0;
    projected_paths.insert(std::move(file.path));
  }
  for (const std::string& path : list_files(get_directory(layout), ".jsonl")) {
    if (projected_paths.contains(path)) continue;
    disk.remove(path);
    writer.schedule_sync(path);
    ++result.pruned_count;
  }
  writer.checkpoint();
  return result;
}

}  // namespace tl::oko
