#include "operations/locked_lake.hpp"

#include "ingest/ingestor.hpp"
#include "integrations/oko/projection.hpp"
#include "operations/migrate/migrate.hpp"
#include "storage/partition.hpp"

namespace tl::operations {
namespace {

class ReadOnlyDisk final : public Disk {
 public:
  std::uint64_t append(const std::string&, std::string_view) override { return 0; }
  void truncate(const std::string&, std::uint64_t) override {}
  void rewrite_from(const std::string&, std::uint64_t) override {}
  void rename(const std::string&, const std::string&) override {}
  void remove(const std::string&) override {}
  void sync(std::span<const std::string>) override {}
};

}  // namespace

Disk& get_read_only_disk() {
  static ReadOnlyDisk disk;
  return disk;
}

LockedLake::LockedLake(Disk& disk, const storage::Layout& layout, const Settings& settings)
    : writer(disk, layout, oko::get_projection(settings), storage::Writer::CursorFile::optional),
      lease_guard(writer.get_lease()) {
  writer.refresh();
}

void prepare_lake(Disk& disk, const storage::Layout& layout, const Settings& settings) {
  migrate_lake(disk, layout, settings);
  if (exists(layout.get_cursors_path()) || !storage::list_partitions(layout).empty()) return;
  const adapters::SourceLocator sources(adapters::HomeEnvironment::from_environment(), settings);
  ingest::Ingestor(disk, layout, settings, sources, {}).open();
}

}  // namespace tl::operations
