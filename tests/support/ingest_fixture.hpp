#pragma once

#include <gtest/gtest.h>

#include "ingest/ingestor.hpp"
#include "integrations/oko/paths.hpp"
#include "operations/propagate_secrets.hpp"
#include "support/faulty_disk.hpp"
#include "support/temp_directory.hpp"

namespace tl::test {

using FileContents = std::map<std::string, std::string>;

class IngestFixture {
 public:
  TempDirectory scratch;
  FaultyDisk disk;

  /// Returns an ingestor for the lake named `lake`, with no cached state, as in a new process.
  std::unique_ptr<ingest::Ingestor> start_ingestor(std::string_view lake, bool is_streaming) {
    return std::make_unique<ingest::Ingestor>(disk, storage::Layout(scratch.get_path(lake)), settings_,
                                              sources_,
                                              ingest::Ingestor::Options{.is_streaming = is_streaming});
  }

  void run_backfill(std::string_view lake) {
    const auto ingestor = start_ingestor(lake, false);
    ingestor->ingest_all();
    ingestor->propagate_secrets(operations::propagate_secrets);
    ingestor->checkpoint();
  }

  [[nodiscard]] FileContents read_contents(std::string_view lake) const {
    const storage::Layout layout(scratch.get_path(lake));
    FileContents files;
    for (const std::string& directory : {layout.get_events_directory(), oko::get_directory(layout)}) {
      for (const std::string& path : list_files(directory)) {
        if (std::string bytes = read_file(path); !bytes.empty())
          files.emplace(layout.get_relative_path(path), std::move(bytes));
      }
    }
    return files;
  }

  FileContents rebuild_and_read() {
    Disk::get_default().remove(scratch.get_path("rebuilt"));
    run_backfill("rebuilt");
    return read_contents("rebuilt");
  }

 private:
  Settings settings_;
  adapters::SourceLocator sources_{{scratch.get_path("home"), [](const char*) { return std::string(); }},
                                   settings_};
};

inline ::testing::AssertionResult has_same_contents(FileContents actual, FileContents expected) {
  for (const auto& [path, bytes] : actual) expected[path];
  for (const auto& [path, bytes] : expected) {
    if (actual[path] == bytes) continue;
    const auto offset = std::ranges::mismatch(actual[path], bytes).in2 - bytes.begin();
    return ::testing::AssertionFailure()
           << path << " has '" << actual[path].substr(offset, 200) << "' at byte " << offset << ", expected '"
           << bytes.substr(offset, 200) << "'";
  }
  return ::testing::AssertionSuccess();
}

}  // namespace tl::test
