// Injects a failure into each `stat`, `open`, `read`, `readdir` and sync in turn. The command must return the
// correct result or an error, and a retry must produce the same lake as a run without failures.

#include <gtest/gtest.h>

#include <set>

#include "base/format.hpp"
#include "ingest/ingestor.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/oko/projection.hpp"
#include "operations/forget.hpp"
#include "operations/publish/publisher.hpp"
#include "query/events.hpp"
#include "query/index/index.hpp"
#include "storage/labels.hpp"
#include "storage/partition.hpp"
#include "support/faulty_disk.hpp"
#include "support/temp_directory.hpp"

namespace tl::storage {
namespace {

using test::FaultyDisk;
using Lines = std::multiset<std::string>;

class LakeFixture {
 public:
  LakeFixture() {
    append_prompt("forgotten", 1);
    append_prompt("retained", 1);
    append_prompt("retained", 2);
  }

  std::string append_prompt(std::string_view session, int day) {
    return scratch.append_to_file(
        tl::format("home/.claude/projects/-shop/{}.jsonl", session),
        tl::format(R"({{"type":"user","uuid":"u{2}","timestamp":"2026-03-0{1}T10:00:{2:02}Z",)"
                   R"("cwd":"/shop","message":{{"content":"prompt of {0}"}}}})"
                   "\n",
                   session, day, ++prompt_count_));
  }

  std::unique_ptr<ingest::Ingestor> start_ingestor() {
    return std::make_unique<ingest::Ingestor>(disk, layout, settings, sources_, ingest::Ingestor::Options{});
  }

  void run_backfill() {
    const auto ingestor = start_ingestor();
    const ingest::IngestReport report = ingestor->ingest_all();
    ingestor->checkpoint();
    if (report.get_total().failure_count > 0) throw Error("backfill failed to read a source");
  }

  void run_forget() {
    operations::forget_target(disk, layout, settings, {.session = "forgotten"}, operations::EditMode::apply);
  }

  void run_publish() const {
    publishing::publish_lake(layout, *publishing::Destination::from_address(scratch.get_path("team")),
                             settings, [](std::uint64_t, std::uint64_t) {});
  }

  /// Returns the lines of the partitions and the Oko files, including a torn last line.
  [[nodiscard]] Lines read_lines() const {
    Lines lines;
    for (const std::string& directory : {layout.get_events_directory(), oko::get_directory(layout)}) {
      for (const std::string& path : list_files(directory)) {
        const std::string text = read_file(path);
        for (std::string_view remaining = text; !remaining.empty();) lines.emplace(take_line(remaining));
      }
    }
    return lines;
  }

  test::TempDirectory scratch;
  const Layout layout{scratch.get_path("lake")};
  Settings settings;
  FaultyDisk disk;

 private:
  adapters::SourceLocator sources_{{scratch.get_path("home"), [](const char*) { return std::string(); }},
                                   settings};
  int prompt_count_ = 0;
};

using Action = std::function<void(LakeFixture&)>;

// Returns whether `command` succeeded.
bool try_command(LakeFixture& fixture, const Action& command) {
  try {
    command(fixture);
    return true;
  } catch (const Error& error) {
    EXPECT_TRUE(fixture.disk.has_failed()) << error.what();
    return false;
  }
}

void fail_each_read(const Action& prepare_fixture, const Action& command) {
  LakeFixture reference;
  prepare_fixture(reference);
  const Lines initial = reference.read_lines();
  command(reference);
  const Lines expected = reference.read_lines();
  ASSERT_NE(initial, expected);

  std::size_t failure_count = 0;
  for (std::size_t step = 0;; ++step) {
    LakeFixture fixture;
    prepare_fixture(fixture);
    fixture.disk.fail_read_at_step(step, fixture.scratch.get_root());
    const bool has_succeeded = try_command(fixture, command);
    if (!fixture.disk.has_failed()) break;
    SCOPED_TRACE(fixture.disk.get_failed_read_description());
    fixture.disk.clear_faults();
    if (!has_succeeded) {
      ++failure_count;
      command(fixture);
    }
    ASSERT_EQ(fixture.read_lines(), expected);
    fixture.run_backfill();
    ASSERT_EQ(fixture.read_lines(), expected);
  }
  EXPECT_GT(failure_count, 20U);
}

TEST(ReadFailure, IngestStoresEachEventOnce) {
  fail_each_read(
      [](LakeFixture& fixture) {
        fixture.run_backfill();
        fixture.append_prompt("retained", 2);
        fixture.append_prompt("new", 3);
      },
      &LakeFixture::run_backfill);
}

TEST(ReadFailure, RecoveryKeepsEventsAndTombstones) {
  fail_each_read(
      [](LakeFixture& fixture) {
        fixture.run_backfill();
        fixture.run_forget();
        fixture.append_prompt("forgotten", 2);
        fixture.append_prompt("retained", 2);
        Disk::get_default().remove(fixture.layout.get_catalog_directory());
        Disk::get_default().append(list_partitions(fixture.layout).front().path, R"({"ts":"torn)");
      },
      &LakeFixture::run_backfill);
}

TEST(ReadFailure, ForgetRemovesOnlyTheRequestedSession) {
  fail_each_read(&LakeFixture::run_backfill, &LakeFixture::run_forget);
}

TEST(ReadFailure, SearchReturnsAllRowsOrThrows) {
  LakeFixture fixture;
  fixture.run_backfill();
  index::update_index(fixture.layout);
  fixture.append_prompt("retained", 2);
  fixture.run_backfill();
  const Action run_search = [](LakeFixture& searched) {
    const query::EventQuery query{.text_pattern = query::SearchPattern::from_literal("prompt of")};
    EXPECT_EQ(query::find_all_events(query::IndexSnapshot(searched.layout), query).size(), 4U)
        << searched.disk.get_failed_read_description();
  };
  std::size_t failure_count = 0;
  for (std::size_t step = 0; step == 0 || fixture.disk.has_failed(); ++step) {
    fixture.disk.fail_read_at_step(step, fixture.layout.get_root());
    failure_count += try_command(fixture, run_search) ? 0 : 1;
  }
  EXPECT_GT(failure_count, 10U);
}

TEST(ReadFailure, PublishDeletesNoFiles) {
  LakeFixture fixture;
  fixture.run_backfill();
  fixture.run_publish();
  const std::vector<std::string> expected = list_files(fixture.scratch.get_path("team"));
  std::size_t failure_count = 0;
  for (std::size_t step = 0;; ++step) {
    fixture.disk.fail_read_at_step(step, fixture.scratch.get_root());
    failure_count += try_command(fixture, &LakeFixture::run_publish) ? 0 : 1;
    if (!fixture.disk.has_failed()) break;
    SCOPED_TRACE(fixture.disk.get_failed_read_description());
    fixture.disk.clear_faults();
    ASSERT_EQ(list_files(fixture.scratch.get_path("team")), expected);
  }
  EXPECT_GT(failure_count, 20U);
}

enum class Retry { same_process, next_process };

void fail_each_sync(FaultyDisk::Fault fault, Retry retry, bool has_earlier_checkpoint) {
  const auto prepare_fixture = [&](LakeFixture& fixture) {
    if (has_earlier_checkpoint) fixture.run_backfill();
    fixture.append_prompt("retained", 2);
    fixture.append_prompt("new", 3);
  };
  LakeFixture reference;
  prepare_fixture(reference);
  reference.run_backfill();

  std::size_t loss_count = 0;
  for (std::size_t step = 0;; ++step) {
    SCOPED_TRACE(tl::format("step {}, earlier checkpoint: {}", step, has_earlier_checkpoint));
    LakeFixture fixture;
    prepare_fixture(fixture);
    auto ingestor = fixture.start_ingestor();
    const Action run_ingest = [&](LakeFixture&) {
      ingestor->ingest_all();
      ingestor->checkpoint();
    };
    fixture.disk.fail_at_step(step, fault);
    try_command(fixture, run_ingest);
    if (!fixture.disk.has_failed()) break;
    loss_count += fixture.disk.get_lost_byte_count() > 0 ? 1 : 0;
    fixture.disk.clear_faults();
    if (retry == Retry::next_process) ingestor = fixture.start_ingestor();
    run_ingest(fixture);
    fixture.disk.evict_page_cache();
    ASSERT_EQ(fixture.read_lines(), reference.read_lines());
  }
  EXPECT_GT(loss_count, 0U);
}

TEST(SyncFailure, UnsyncedDataIsRewritten) {
  for (const auto fault : {FaultyDisk::Fault::dropped_writes, FaultyDisk::Fault::evicted_writes}) {
    for (const Retry retry : {Retry::same_process, Retry::next_process}) {
      for (const bool has_earlier_checkpoint : {false, true})
        fail_each_sync(fault, retry, has_earlier_checkpoint);
    }
  }
}

TEST(SyncFailure, FailedLabelAppendDoesNotCorruptNextLabel) {
  LakeFixture fixture;
  fixture.disk.fail_at_step(1, FaultyDisk::Fault::dropped_writes);
  EXPECT_THROW(append_label_lines(fixture.disk, fixture.layout, "{\"n\":1}\n"), IoError);
  append_label_lines(fixture.disk, fixture.layout, "{\"n\":2}\n");
  fixture.disk.evict_page_cache();
  EXPECT_EQ(read_file(fixture.layout.get_labels_directory() + "/labels.ndjson"), "{\"n\":2}\n");
}

TEST(LakeRoot, IsNotRecreatedDuringCommit) {
  LakeFixture fixture;
  fixture.run_backfill();
  Writer writer(fixture.disk, fixture.layout, oko::get_projection(oko::Export::on),
                Writer::CursorFile::required);
  const WriterLease::Guard lease_guard(writer.get_lease());
  writer.refresh();
  Disk::get_default().rename(fixture.layout.get_root(), fixture.scratch.get_path("moved"));
  LedgerLines lines;
  lines.add_forgotten_project(std::array{compute_project_hash("/shop")});
  EXPECT_THROW(writer.append(lines), IoError);
  EXPECT_THROW(lock_labels(fixture.layout), IoError);
  EXPECT_FALSE(exists(fixture.layout.get_root()));
}

}  // namespace
}  // namespace tl::storage
