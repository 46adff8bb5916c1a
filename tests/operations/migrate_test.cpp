// Injects a crash at each disk operation of a migration. A retry must produce the same lake as a migration
// without faults.

#include "operations/migrate/migrate.hpp"

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "base/process.hpp"
#include "integrations/oko/paths.hpp"
#include "operations/locked_lake.hpp"
#include "storage/identity.hpp"
#include "support/faulty_disk.hpp"
#include "support/temp_directory.hpp"

namespace tl::operations {
namespace {

using test::FaultyDisk;

struct MigrationSample {
  std::string_view directory_name;
  std::string_view deleted_source;
  std::string_view truncated_source;
};

/// A HOME directory with a lake of an older format. One source is deleted and one is truncated, to exercise
/// every migration step.
class MigrationFixture {
 public:
  explicit MigrationFixture(const MigrationSample& sample) : sample_(sample) {}

  void reset() {
    const std::string sample_directory =
        join_path(get_env("TL_TEST_DATA"), tl::format("samples/{}", sample_.directory_name));
    Disk::get_default().remove(home_);
    for (const std::string& path : list_files(sample_directory)) {
      const std::string_view relative_path = std::string_view(path).substr(sample_directory.size() + 1);
      std::string content = read_file(path);
      if (relative_path.ends_with(sample_.truncated_source))
        content.resize(content.rfind('\n', content.size() / 2) + 1);
      if (!relative_path.ends_with(sample_.deleted_source))
        Disk::get_default().append(join_path(home_, relative_path), content);
    }
  }

  void run_migration(Disk& disk) const {
    migrate_lake(disk, lake_, {}, {.home = {home_, [](const char*) { return std::string(); }}});
  }

  // Opening the lake for writing runs recovery.
  void run_recovery(Disk& disk) const { const LockedLake lake(disk, lake_, {}); }

  [[nodiscard]] bool needs_migration() const { return storage::LakeIdentity::load(lake_).needs_migration(); }
  [[nodiscard]] bool has_staging_files() const { return !list_files(lake_.get_path("staging")).empty(); }

  /// Returns the lines of the partitions, the label files and the ledger, excluding change records.
  [[nodiscard]] std::multiset<std::string> read_records() const {
    std::multiset<std::string> lines = read_lines(lake_.get_events_directory());
    lines.merge(read_lines(lake_.get_labels_directory()));
    storage::read_ledger(lake_, [&](json::Value record, std::string_view line) {
      if (!record["change"]) lines.emplace(line);
    });
    return lines;
  }

  [[nodiscard]] std::multiset<std::string> read_oko_rows() const {
    return read_lines(oko::get_directory(lake_));
  }

 private:
  static std::multiset<std::string> read_lines(const std::string& directory) {
    std::multiset<std::string> lines;
    for (const std::string& path : list_files(directory))
      for_each_line(File(path), [&](std::string_view line, std::uint64_t) { lines.emplace(line); });
    return lines;
  }

  const MigrationSample sample_;
  test::TempDirectory scratch_;
  const std::string home_ = scratch_.get_path("home");
  const storage::Layout lake_{join_path(home_, ".transcript-lake")};
};

void inject_crash_at_each_migration_step(const MigrationSample& sample) {
  MigrationFixture fixture(sample);
  FaultyDisk reliable_disk;
  fixture.reset();
  const auto old_records = fixture.read_records();
  fixture.run_migration(reliable_disk);
  const auto expected_records = fixture.read_records();
  const auto expected_oko_rows = fixture.read_oko_rows();
  ASSERT_NE(old_records, expected_records);

  std::mt19937 rng(11);
  for (std::size_t step = 0;; ++step) {
    SCOPED_TRACE(tl::format("step {}", step));
    fixture.reset();
    FaultyDisk disk;
    disk.fail_at_step(step, FaultyDisk::Fault::crash);
    try {
      fixture.run_migration(disk);
    } catch (const IoError&) {
      ASSERT_TRUE(disk.has_failed());
    }
    if (!disk.has_failed()) return;
    disk.clear_faults();
    if (step % 2 == 1) disk.simulate_power_loss(rng);

    fixture.run_recovery(disk);
    ASSERT_EQ(fixture.read_records(), fixture.needs_migration() ? old_records : expected_records);
    fixture.run_migration(disk);
    ASSERT_EQ(fixture.read_records(), expected_records);
    ASSERT_EQ(fixture.read_oko_rows(), expected_oko_rows);
    ASSERT_FALSE(fixture.has_staging_files());
  }
}

TEST(Crash, Format0MigrationRecoversFromCrashAtEachStep) {
  inject_crash_at_each_migration_step({"original-lake", "222222222222.jsonl", "50316549cddc.jsonl"});
}

TEST(Crash, Format1MigrationRecoversFromCrashAtEachStep) {
  inject_crash_at_each_migration_step({"format-1-lake", "twig.jsonl", "trunk.jsonl"});
}

}  // namespace
}  // namespace tl::operations
