#include <gtest/gtest.h>

#include <cerrno>
#include <set>

#include "adapters/hooks/hook_segment.hpp"
#include "ingest/ingestor.hpp"
#include "integrations/oko/projection.hpp"
#include "support/temp_directory.hpp"

namespace tl::ingest {
namespace {

// Fails every operation after the first `successful_operation_count`.
class FailingDisk final : public Disk {
 public:
  explicit FailingDisk(int successful_operation_count)
      : remaining_operation_count_(successful_operation_count) {}
  [[nodiscard]] bool has_failed() const { return remaining_operation_count_ < 0; }
  /// Whether an acknowledgement was published before the outputs and the cursors were synced.
  bool has_acknowledged_early = false;

  std::uint64_t append(const std::string& path, std::string_view bytes) override {
    if (--remaining_operation_count_ >= 0) {
      if (path.contains("/staging/")) unsynced_paths_.insert(path);
      return Disk::append(path, bytes);
    }
    Disk::append(path, bytes.substr(0, bytes.size() / 2));
    throw IoError("write", path, ENOSPC);
  }
  void rename(const std::string& from, const std::string& to) override {
    count_operation(to);
    if (to.ends_with(".ack.json") && !unsynced_paths_.empty()) has_acknowledged_early = true;
    if (to.ends_with(".ndjson") || to.ends_with("cursors.json")) unsynced_paths_.insert(to);
    Disk::rename(from, to);
  }
  void sync(std::span<const std::string> paths) override {
    count_operation("files");
    for (const std::string& path : paths) unsynced_paths_.erase(path);
  }

 private:
  void count_operation(const std::string& path) {
    if (--remaining_operation_count_ < 0) throw IoError("write", path, EIO);
  }

  int remaining_operation_count_;
  std::set<std::string> unsynced_paths_;
};

class SegmentFixture {
 public:
  SegmentFixture() {
    for (const std::string name : {"segment-0001.jsonl", "segment-0002.jsonl"}) {
      scratch_.write_file(concat({kTamaDirectory, "ready/", name}),
                          read_file(test::get_test_data_path("samples/tama/ready/" + name)));
    }
  }

  void run_ingest(Disk& disk) const {
    const adapters::SourceLocator sources({scratch_.get_root(), [](const char*) { return std::string(); }},
                                          settings);
    Ingestor ingestor(disk, layout, settings, sources, {});
    ingestor.ingest_all();
    ingestor.checkpoint();
  }

  void ingest_until_failure(FailingDisk& disk) const {
    try {
      run_ingest(disk);
    } catch (const IoError&) {
      EXPECT_TRUE(disk.has_failed());
    }
  }

  [[nodiscard]] std::string get_tama_path(std::string_view name) const {
    return scratch_.get_path(concat({kTamaDirectory, name}));
  }

  /// Each stored event as "SEGMENT/SEQUENCE".
  [[nodiscard]] std::multiset<std::string> read_events() const {
    std::multiset<std::string> events;
    json::Parser parser;
    for (const std::string& path : list_files(layout.get_events_directory())) {
      const std::string text = read_file(path);
      for (std::string_view remaining = text; !remaining.empty();) {
        const json::Value extra = parser.parse(take_line(remaining))["extra"];
        events.insert(concat({extra["segment_id"].get_text(), "/", extra["sequence"].serialize()}));
      }
    }
    return events;
  }

  /// Checks each acknowledgement against the cursors and the outputs, and returns the number of
  /// acknowledgements.
  [[nodiscard]] std::size_t verify_acknowledgements() const {
    const std::vector<std::string> paths = list_files(get_tama_path("acked"), ".ack.json");
    json::Parser parser;
    for (const std::string& path : paths) {
      const json::Value acknowledgement = parser.parse(read_file(path));
      EXPECT_TRUE(read_file(layout.get_cursors_path()).contains(acknowledgement["lakeCommitId"].get_text()));
      EXPECT_GT(acknowledgement["outputs"].size(), 0U);
      for (const json::Value output : acknowledgement["outputs"].get_items()) {
        EXPECT_EQ(to_hex(sha256(read_file(std::string(output["path"].get_text())))),
                  output["sha256"].get_text());
      }
    }
    return paths.size();
  }

 private:
  static constexpr std::string_view kTamaDirectory = ".hooks-adaptive/telemetry-segments/";
  test::TempDirectory scratch_;

 public:
  const storage::Layout layout{scratch_.get_path("lake")};
  Settings settings;
};

const std::multiset<std::string> kAllEvents{"0001/0", "0001/1", "0001/2", "0002/0"};

TEST(Segments, FailureAtEachStepCausesNoEarlyAcknowledgementOrDuplicate) {
  for (int successful_operation_count = 0;; ++successful_operation_count) {
    SCOPED_TRACE(successful_operation_count);
    const SegmentFixture fixture;
    FailingDisk disk(successful_operation_count);
    fixture.ingest_until_failure(disk);
    EXPECT_FALSE(disk.has_acknowledged_early);
    EXPECT_LE(fixture.verify_acknowledgements(), 2U);

    FailingDisk healthy_disk(1'000'000);
    fixture.run_ingest(healthy_disk);
    EXPECT_EQ(fixture.read_events(), kAllEvents);
    EXPECT_EQ(fixture.verify_acknowledgements(), 2U);
    EXPECT_EQ(list_files(fixture.get_tama_path("acked")).size(), 2U);
    if (disk.has_failed()) continue;
    EXPECT_GT(successful_operation_count, 15);
    break;
  }
}

TEST(Segments, FailureWhileRegeneratingOutputLeavesNoStaleDigest) {
  for (int successful_operation_count = 0;; ++successful_operation_count) {
    SCOPED_TRACE(successful_operation_count);
    SegmentFixture fixture;
    FailingDisk healthy_disk(1'000'000);
    fixture.run_ingest(healthy_disk);
    healthy_disk.remove(fixture.layout.get_partition_path("hooks", "2026-03-02", "segment-0001"));
    fixture.settings.masking.secrets = {"second refusal"};
    FailingDisk disk(successful_operation_count);
    fixture.ingest_until_failure(disk);
    fixture.run_ingest(healthy_disk);
    EXPECT_EQ(fixture.read_events(), kAllEvents);
    EXPECT_EQ(fixture.verify_acknowledgements(), 2U);
    if (!disk.has_failed()) break;
  }
}

TEST(Segments, ForgottenEventIsNotWritten) {
  const SegmentFixture fixture;
  {
    storage::Writer writer(Disk::get_default(), fixture.layout, oko::get_projection(oko::Export::on),
                           storage::Writer::CursorFile::required);
    const storage::WriterLease::Guard lease_guard(writer.get_lease());
    writer.refresh();
    json::Parser parser;
    const adapters::HookSegment segment(fixture.get_tama_path("ready/segment-0001.jsonl"), parser);
    for (const std::size_t sequence : {0, 2})
      writer.get_catalog().events.put(segment.get_event_id(sequence), {});
    writer.checkpoint();
  }
  fixture.run_ingest(Disk::get_default());
  EXPECT_EQ(fixture.read_events(), (std::multiset<std::string>{"0001/1", "0002/0"}));
  EXPECT_EQ(fixture.verify_acknowledgements(), 2U);
}

}  // namespace
}  // namespace tl::ingest
