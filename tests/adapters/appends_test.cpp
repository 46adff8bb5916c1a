#include <gtest/gtest.h>

#include <random>

#include "adapters/source_locator.hpp"
#include "base/format.hpp"
#include "support/temp_directory.hpp"

namespace tl::adapters {
namespace {

// Runs one source's reader and collects the emitted events.
class EventCollector {
 public:
  EventCollector(const Adapter& adapter, const std::string& path)
      : out_(adapter.runtime, path), reader_(adapter.open_reader(path, out_)) {}

  void run_pass(bool is_idle, std::size_t chunk_bytes) {
    ASSERT_TRUE(reader_->begin_pass({.is_idle = is_idle, .chunk_bytes = chunk_bytes}));
    out_.set_output_batch(batch_, 0);
    while (reader_->read_chunk(workspace_, out_)) {
    }
    if (is_idle) out_.finish();
    reader_->end_pass();
  }

  [[nodiscard]] std::vector<std::string> get_event_lines() const {
    std::vector<std::string> lines;
    lines.reserve(batch_.events.size());
    for (const model::Event& event : batch_.events) {
      lines.push_back(tl::format("{} {} {} {} {} {} {} {} {} {} {}", event.id.to_hex(), event.time,
                                 event.line, event.session, event.agent, event.project, event.kind,
                                 event.tool, event.model, event.usage.get_tokens_in(), event.text));
    }
    return lines;
  }

  [[nodiscard]] const model::ParseProblems& get_problems() const { return out_.problems; }

 private:
  Emitter out_;
  std::unique_ptr<SourceReader> reader_;
  ReaderWorkspace workspace_;
  model::EventBatch batch_;
};

void expect_incremental_read_matches_full_read(const Source& source) {
  SCOPED_TRACE(source.path);
  EventCollector full_collector(*source.adapter, source.path);
  full_collector.run_pass(true, 1 << 20);
  EXPECT_GT(full_collector.get_event_lines().size(), 3);
  EXPECT_EQ(full_collector.get_problems(), model::ParseProblems{});

  const std::string bytes = read_file(source.path);
  write_atomically(Disk::get_default(), source.path, "", Durability::lazy);
  EventCollector incremental_collector(*source.adapter, source.path);
  std::minstd_rand rng(bytes.size());
  for (std::size_t offset = 0, size = 0; offset < bytes.size(); offset += size) {
    size = 1 + rng() % 300;
    Disk::get_default().append(source.path, std::string_view(bytes).substr(offset, size));
    incremental_collector.run_pass(false, 128);
  }
  incremental_collector.run_pass(true, 128);
  EXPECT_EQ(incremental_collector.get_event_lines(), full_collector.get_event_lines());
}

class IncrementalRead : public testing::TestWithParam<const char*> {};

TEST_P(IncrementalRead, EmitsSameEventsAsFullRead) {
  const std::string recordings_directory = join_path(test::get_test_data_path("recordings"), GetParam());
  int checked_source_count = 0;
  for (const DirectoryEntry& recording : list_directory(recordings_directory)) {
    test::TempDirectory home;
    const std::string recorded_home = concat({recordings_directory, "/", recording.name, "/home"});
    for (const std::string& file : list_files(recorded_home))
      home.write_file(file.substr(recorded_home.size() + 1), read_file(file));
    const SourceLocator sources({home.get_root(), [](const char*) { return std::string(); }}, {});
    for (const Source& source : sources.list_sources(GetParam()).sources) {
      if (!source.path.ends_with(".jsonl")) continue;
      expect_incremental_read_matches_full_read(source);
      ++checked_source_count;
    }
  }
  EXPECT_GT(checked_source_count, 1);
}

INSTANTIATE_TEST_SUITE_P(Runtimes, IncrementalRead,
                         testing::Values("omp", "pi", "kimi", "droid", "gemini", "qwen", "copilot"));

}  // namespace
}  // namespace tl::adapters
