// The lake must equal a rebuild, regardless of how a source is split into appends and of when a fault occurs.

#include <gtest/gtest.h>

#include <random>

#include "base/format.hpp"
#include "support/ingest_fixture.hpp"

namespace tl::ingest {
namespace {

using test::FaultyDisk;
using test::FileContents;
using test::has_same_contents;
using test::IngestFixture;

std::string make_prompt_line(int number, int day) {
  return tl::format(
      R"({{"type":"user","uuid":"u{0}","timestamp":"2026-03-{1:02}T10:00:{0:02}Z","cwd":"/shop",)"
      R"("message":{{"content":"question {0}"}}}})"
      "\n",
      number, day);
}

std::string make_reply_line(int number, int day, int response_number, int output_tokens) {
  return tl::format(
      R"({{"type":"assistant","uuid":"a{0}","timestamp":"2026-03-{1:02}T10:00:{0:02}Z","cwd":"/shop","message":)"
      R"({{"id":"m{2}","model":"m","content":[{{"type":"text","text":"answer {0}"}}],)"
      R"("usage":{{"input_tokens":100,"output_tokens":{3}}}}}}})"
      "\n",
      number, day, response_number, output_tokens);
}

struct SourceAppend {
  std::string file;
  std::string bytes;
};

// A session over three days with growing usage, and a fork of it.
std::vector<SourceAppend> make_append_sequence() {
  const std::string parent_file = "home/.claude/projects/-shop/original.jsonl";
  const std::string fork_file = "home/.claude/projects/-shop/fork.jsonl";
  const std::string first_lines = make_prompt_line(1, 1) + make_reply_line(2, 1, 1, 5);
  const std::string middle_lines =
      make_reply_line(3, 1, 1, 20) + make_prompt_line(4, 2) + make_reply_line(5, 2, 2, 7);
  const std::string fork_header = R"({"type":"queue-operation","timestamp":"2026-03-02T11:00:00Z"})"
                                  "\n";
  return {{parent_file, first_lines},
          {parent_file, middle_lines},
          {fork_file, fork_header + first_lines + middle_lines + make_prompt_line(6, 2)},
          {parent_file, make_prompt_line(7, 2) + make_reply_line(8, 3, 3, 9)},
          {fork_file, make_reply_line(9, 3, 4, 11)}};
}

// Streams the append sequence with a disk fault at `step`. Returns false if the run ends before `step`.
bool replay_with_fault(std::size_t step, FaultyDisk::Fault fault, std::optional<unsigned> power_loss_seed) {
  IngestFixture fixture;
  auto ingestor = fixture.start_ingestor("lake", true);
  ingestor->open();
  fixture.disk.fail_at_step(step, fault);
  for (std::size_t append_count = 0; const SourceAppend& append : make_append_sequence()) {
    const std::string path = fixture.scratch.append_to_file(append.file, append.bytes);
    try {
      ingestor->ingest_changed_paths({&path, 1});
      if (++append_count % 2 == 0) ingestor->checkpoint();
    } catch (const IoError&) {
      if (fault == FaultyDisk::Fault::crash) break;
    }
  }
  const bool has_failed = fixture.disk.has_failed();
  if (fault == FaultyDisk::Fault::crash) ingestor.reset();
  if (power_loss_seed) {
    std::mt19937 rng(*power_loss_seed);
    fixture.disk.simulate_power_loss(rng);
  }
  fixture.disk.clear_faults();
  if (!ingestor) ingestor = fixture.start_ingestor("lake", true);
  ingestor->ingest_all();
  EXPECT_TRUE(has_same_contents(fixture.read_contents("lake"), fixture.rebuild_and_read()))
      << "at step " << step;
  return has_failed;
}

void replay_with_fault_at_each_step(FaultyDisk::Fault fault, unsigned power_loss_count) {
  std::size_t step = 0;
  for (bool has_more_steps = true; has_more_steps && !::testing::Test::HasFailure(); ++step) {
    has_more_steps = replay_with_fault(step, fault, std::nullopt);
    for (unsigned seed = 0; seed < power_loss_count; ++seed)
      replay_with_fault(step, fault, step * power_loss_count + seed);
  }
  EXPECT_GT(step, 20U);
}

TEST(ExactlyOnce, RecoversFromFullDiskAtEachStep) {
  replay_with_fault_at_each_step(FaultyDisk::Fault::disk_full, 0);
}
TEST(ExactlyOnce, RecoversFromCrashOrPowerLossAtEachStep) {
  replay_with_fault_at_each_step(FaultyDisk::Fault::crash, 8);
}

TEST(ExactlyOnce, RecoversFromRepeatedCrashesDuringRecovery) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    IngestFixture fixture;
    std::mt19937 rng(seed);
    for (const SourceAppend& append : make_append_sequence()) {
      fixture.scratch.append_to_file(append.file, append.bytes);
      for (int attempt = 0; attempt < 2; ++attempt) {
        fixture.disk.fail_at_step(rng() % 14, FaultyDisk::Fault::crash);
        try {
          fixture.run_backfill("lake");
        } catch (const IoError&) {
          if (rng() % 2 == 0) fixture.disk.simulate_power_loss(rng);
        }
      }
    }
    fixture.disk.clear_faults();
    fixture.run_backfill("lake");
    ASSERT_TRUE(has_same_contents(fixture.read_contents("lake"), fixture.rebuild_and_read()))
        << "seed " << seed;
  }
}

TEST(ExactlyOnce, MatchesRebuildAfterRandomAppendSizesAndRestarts) {
  for (const std::string name : {"claude/tools-2.1.358", "claude/compact-2.1.358", "claude/unicode-2.0.64",
                                 "claude/subagent-2.1.358", "codex/tools-0.29.0", "codex/tools-0.130.0",
                                 "codex/compact-0.150.0", "codex/fork-0.130.0", "codex/revert-0.177.4"}) {
    const std::string home = test::get_test_data_path("recordings/" + name + "/home");
    for (unsigned seed = 0; seed < 3; ++seed) {
      IngestFixture fixture;
      std::mt19937 rng(seed);
      auto ingestor = fixture.start_ingestor("lake", true);
      ingestor->open();
      for (const std::string& source : list_files(home)) {
        const std::string bytes = read_file(source);
        for (std::size_t offset = 0, size = 0; offset < bytes.size(); offset += size) {
          size = 1 + rng() % 2500;
          const std::string path =
              fixture.scratch.append_to_file("home" + source.substr(home.size()), bytes.substr(offset, size));
          ingestor->ingest_changed_paths({&path, 1});
          if (rng() % 4 == 0) ingestor->checkpoint();
          if (rng() % 6 == 0) ingestor = fixture.start_ingestor("lake", true);
        }
      }
      ingestor->checkpoint();
      ASSERT_FALSE(fixture.read_contents("lake").empty());
      ASSERT_TRUE(has_same_contents(fixture.read_contents("lake"), fixture.rebuild_and_read()))
          << name << ", seed " << seed;
    }
  }
}

class BackfilledLake : public ::testing::Test {
 protected:
  BackfilledLake() {
    for (const SourceAppend& append : make_append_sequence())
      fixture_.scratch.append_to_file(append.file, append.bytes);
    fixture_.run_backfill("lake");
    expected_ = fixture_.read_contents("lake");
  }

  void reread_sources() {
    for (const std::string& path : list_files(fixture_.scratch.get_path("home"))) {
      write_atomically(Disk::get_default(), path, read_file(path) + '\n', Durability::lazy);
    }
    fixture_.run_backfill("lake");
  }

  IngestFixture fixture_;
  FileContents expected_;
};

TEST_F(BackfilledLake, BackfillRestoresTruncatedPartition) {
  const std::string path = list_files(fixture_.scratch.get_path("lake/events")).front();
  for (std::uint64_t size = 0; size < get_file_status(path)->size; size += 37) {
    Disk::get_default().truncate(path, size);
    fixture_.run_backfill("lake");
    ASSERT_TRUE(has_same_contents(fixture_.read_contents("lake"), expected_))
        << "truncated to " << size << " bytes";
  }
}

TEST_F(BackfilledLake, CorruptCatalogCausesNoDuplicates) {
  std::mt19937 rng(1);
  for (int round = 0; round < 20; ++round) {
    const std::string path = list_files(fixture_.scratch.get_path("lake/catalog")).back();
    std::string bytes = read_file(path);
    bytes[rng() % bytes.size()] ^= 1;
    write_atomically(Disk::get_default(), path,
                     round % 2 == 0 ? bytes : bytes.substr(0, rng() % bytes.size()), Durability::lazy);
    reread_sources();
    ASSERT_TRUE(has_same_contents(fixture_.read_contents("lake"), expected_));
  }
  Disk::get_default().remove(fixture_.scratch.get_path("lake/catalog"));
  reread_sources();
  EXPECT_TRUE(has_same_contents(fixture_.read_contents("lake"), expected_));
}

TEST_F(BackfilledLake, RereadingCopyWithHigherUsageAddsNoRows) {
  const auto make_empty_reply_line = [](int output_tokens) {
    return replace_all(make_reply_line(24, 4, 6, output_tokens), "answer 24", "");
  };
  const std::string zero_usage_line = replace_all(make_empty_reply_line(0), ":100", ":0");
  fixture_.scratch.append_to_file(
      "home/.claude/projects/-shop/early.jsonl",
      make_prompt_line(21, 4) + make_reply_line(22, 4, 5, 1) + make_prompt_line(23, 4) + zero_usage_line);
  fixture_.run_backfill("lake");
  fixture_.scratch.append_to_file("home/.claude/projects/-shop/late.jsonl",
                                  make_prompt_line(21, 4) + make_reply_line(22, 4, 5, 50) +
                                      make_prompt_line(23, 4) + make_empty_reply_line(9) +
                                      make_prompt_line(25, 4));
  fixture_.run_backfill("lake");
  const FileContents initial_contents = fixture_.read_contents("lake");
  reread_sources();
  EXPECT_TRUE(has_same_contents(fixture_.read_contents("lake"), initial_contents));
}

TEST_F(BackfilledLake, WriterReloadsStateAfterAnotherWriterAppends) {
  const auto ingestor = fixture_.start_ingestor("lake", true);
  ingestor->ingest_all();
  const std::string path =
      fixture_.scratch.append_to_file(make_append_sequence().front().file, make_prompt_line(10, 3));
  ingestor->ingest_changed_paths({&path, 1});
  fixture_.scratch.append_to_file(make_append_sequence().front().file, make_prompt_line(11, 3));
  fixture_.run_backfill("lake");
  fixture_.scratch.append_to_file(make_append_sequence().front().file, make_prompt_line(12, 3));
  EXPECT_EQ(ingestor->ingest_changed_paths({&path, 1}).get_total().event_count, 1U);
  EXPECT_TRUE(has_same_contents(fixture_.read_contents("lake"), fixture_.rebuild_and_read()));
}

}  // namespace
}  // namespace tl::ingest
