#include "operations/missing_sessions.hpp"

#include <set>

#include "base/text.hpp"
#include "operations/locked_lake.hpp"
#include "operations/session_index.hpp"
#include "storage/partition.hpp"

namespace tl::operations {

std::size_t count_missing_sessions(const storage::Layout& current, const storage::Layout& rebuilt,
                                   std::string_view runtime) {
  std::set<storage::SessionKey> sessions;
  json::Parser parser;
  for (const storage::Partition& partition : storage::list_partitions(current)) {
    if (!is_one_of(runtime, {"", partition.runtime}) ||
        storage::find_partition_version(rebuilt.get_path(current.get_relative_path(partition.path))))
      continue;
    const auto row = read_row_at(partition.path, 0, parser);
    if (row && row->is_conversation())
      sessions.insert(storage::compute_session_key(row->runtime, row->session));
  }
  if (sessions.empty()) return 0;
  storage::Catalog catalog(get_read_only_disk(), rebuilt.get_catalog_directory());
  catalog.store.load();
  for (const auto& [session, file] : catalog.list_projection_states()) sessions.erase(session);
  return sessions.size();
}

}  // namespace tl::operations
