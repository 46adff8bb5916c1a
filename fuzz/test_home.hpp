#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/layout.hpp"
#include "support/temp_directory.hpp"

namespace tl::fuzz {

/// A temporary home directory that contains a lake.
class TestHome : public test::TempDirectory {
 public:
  const storage::Layout layout{get_path(".transcript-lake")};

  /// Copies `fixture_directory`, relative to tests/data, into the home directory.
  void copy_fixture(std::string_view fixture_directory);
  /// Writes a session, its fork, and a sub-agent session.
  void write_sample_sessions();
  void backfill() const;
  /// Makes the next `backfill` reread every source.
  void reset_cursors();
  /// Returns the lines of every partition.
  [[nodiscard]] std::vector<std::string> read_rows() const;
};

/// Returns a `Disk` whose `sync` does nothing, since fuzzing does not simulate power loss.
Disk& get_unsynced_disk();

/// Throws unless each row is a JSON object in valid UTF-8 with a unique `event_id`.
void check_rows_valid(const std::vector<std::string>& rows);

/// Runs queries like those of `search` and `events`, and returns "FILE:OFFSET" for each matching row.
std::vector<std::string> run_sample_queries(const storage::Layout& layout);

}  // namespace tl::fuzz
