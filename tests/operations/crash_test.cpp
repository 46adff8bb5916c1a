// Injects a fault at each disk operation of `forget`, `remask` and `merge`. After recovery, the lake must
// equal its state before or after the command, and a retry must complete the command.

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "ingest/ingestor.hpp"
#include "integrations/oko/paths.hpp"
#include "operations/forget.hpp"
#include "operations/merge/merge.hpp"
#include "operations/remask.hpp"
#include "support/faulty_disk.hpp"
#include "support/temp_directory.hpp"

namespace tl::operations {
namespace {

using test::FaultyDisk;

class CrashFixture {
 public:
  CrashFixture() {
    for (const std::string_view session : {"removed", "retained"}) append_session_records(session);
    run_backfill(lake);
    append_session_records("removed", 3);
    append_session_records("remote");
    run_backfill(merge_source);
    for (const std::string_view session : {"removed", "remote"})
      Disk::get_default().remove(scratch.get_path(get_source_path(session)));
    for (const std::string_view cache_path :
         {"parquet/events.parquet", "index/a.segment", "staging/oko-export/a"})
      Disk::get_default().append(lake.get_path(cache_path), "canary removed");
  }

  void run_backfill(const storage::Layout& layout) const {
    const adapters::SourceLocator sources(
        {scratch.get_path("home"), [](const char*) { return std::string(); }}, settings);
    FaultyDisk no_sync_disk;
    ingest::Ingestor ingestor(no_sync_disk, layout, settings, sources, {});
    ingestor.ingest_all();
    ingestor.checkpoint();
  }

  /// Returns the lines of the partitions and Oko files. File names are omitted, because they depend on the
  /// scratch directory.
  [[nodiscard]] std::multiset<std::string> read_lines() const {
    std::multiset<std::string> lines;
    for (const std::string& directory : {lake.get_events_directory(), oko::get_directory(lake)}) {
      for (const std::string& path : list_files(directory))
        for_each_line(File(path), [&](std::string_view line, std::uint64_t) { lines.emplace(line); });
    }
    return lines;
  }

  [[nodiscard]] bool contains_text(std::string_view text) const {
    return std::ranges::any_of(list_files(lake.get_root()),
                               [&](const std::string& path) { return read_file(path).contains(text); });
  }

  test::TempDirectory scratch;
  const storage::Layout lake{scratch.get_path("lake")}, merge_source{scratch.get_path("other")};
  Settings settings;
  FaultyDisk disk;

 private:
  static std::string get_source_path(std::string_view session) {
    return tl::format("home/.claude/projects/-shop/{}.jsonl", session);
  }

  void append_session_records(std::string_view session, int first_day = 1) {
    for (const int day : {first_day, first_day + 1}) {
      scratch.append_to_file(
          get_source_path(session),
          tl::format(R"({{"type":"user","uuid":"{0}{1}","timestamp":"2026-03-0{1}T10:00:00Z",)"
                     R"("cwd":"/shop","message":{{"content":"canary {0}"}}}})"
                     "\n",
                     session, day));
    }
  }
};

void inject_fault_at_each_step(const std::function<void(CrashFixture&)>& command,
                               std::string_view removed_text) {
  CrashFixture reference_fixture;
  const auto initial_lines = reference_fixture.read_lines();
  command(reference_fixture);
  const auto expected_lines = reference_fixture.read_lines();
  ASSERT_NE(initial_lines, expected_lines);

  std::mt19937 rng(7);
  for (std::size_t step = 0;; ++step) {
    for (const bool is_power_lost : {false, true}) {
      SCOPED_TRACE(tl::format("step {}, power lost: {}", step, is_power_lost));
      CrashFixture fixture;
      fixture.disk.fail_at_step(step,
                                is_power_lost ? FaultyDisk::Fault::crash : FaultyDisk::Fault::disk_full);
      bool has_succeeded = false;
      try {
        command(fixture);
        has_succeeded = true;
      } catch (const IoError&) {
        ASSERT_TRUE(fixture.disk.has_failed());
      }
      const bool is_past_last_step = !fixture.disk.has_failed();
      fixture.disk.clear_faults();
      if (is_power_lost) fixture.disk.simulate_power_loss(rng);

      fixture.run_backfill(fixture.lake);
      if (!has_succeeded && fixture.read_lines() == initial_lines) command(fixture);
      ASSERT_EQ(fixture.read_lines(), expected_lines);
      ASSERT_FALSE(fixture.contains_text(removed_text));
      command(fixture);
      ASSERT_EQ(fixture.read_lines(), expected_lines);
      if (is_past_last_step && is_power_lost) return;
    }
  }
}

TEST(Crash, ForgetRecoversFromFaultAtEachStep) {
  inject_fault_at_each_step(
      [](CrashFixture& fixture) {
        forget_target(fixture.disk, fixture.lake, fixture.settings, {.session = "removed"}, EditMode::apply);
      },
      "canary removed");
}

TEST(Crash, RemaskRecoversFromFaultAtEachStep) {
  inject_fault_at_each_step(
      [](CrashFixture& fixture) {
        remask_lake(fixture.disk, fixture.lake, {.masking = {.secrets = {"canary rem", "canary ret"}}},
                    EditMode::apply);
      },
      "canary");
}

TEST(Crash, MergeRecoversFromFaultAtEachStep) {
  inject_fault_at_each_step(
      [](CrashFixture& fixture) {
        merge_lake(fixture.disk, fixture.lake, fixture.merge_source, fixture.settings);
      },
      R"("removes_text")");
}

}  // namespace
}  // namespace tl::operations
