#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/emitter.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "model/tool.hpp"

namespace tl::adapters {

using model::ToolClass;
using model::ToolDeclaration;

/// The home directory and the environment variables that determine where clients store their files.
struct HomeEnvironment {
  std::string directory;
  std::string (*get_variable)(const char* name);

  static HomeEnvironment from_environment();
  /// Returns the value of `variable_name` as an absolute path or, if it is unset, `fallback` under the home
  /// directory.
  [[nodiscard]] std::string get_directory(const char* variable_name, std::string_view fallback) const;
  [[nodiscard]] std::string get_path(std::string_view relative_path) const;
  /// Expands `~` in the path `setting`. Returns nullopt for a relative path, which differs for each project.
  [[nodiscard]] std::optional<std::string> resolve_path(std::string_view setting) const;
};

/// Per-thread buffers, shared by all readers that run on the thread.
struct ReaderWorkspace {
  std::string buffer;
  json::Parser parser;
};

/// Options for one pass, which reads the data added to a source since the previous pass.
struct PassOptions {
  /// The client has apparently stopped writing, so incomplete records are treated as final.
  bool is_idle = false;
  /// The approximate number of source bytes that one `read_chunk` call consumes.
  std::size_t chunk_bytes = 512 << 10;
  /// The source's latest `ReadProgress::resume_token` whose events are all stored.
  std::string_view resume_token;
  /// If not empty, the reader of a multi-session source may skip every other session.
  std::string_view only_session;
};

struct ReadProgress {
  std::uint64_t offset = 0;
  /// Data was deferred, and a later pass may emit it even if the source does not change.
  bool needs_retry = false;
  /// Lets a new reader resume at this position. For sources too large to reread after a restart.
  std::string resume_token;
};

/// Converts one source to events over successive passes. It never writes and persists no state: a new reader
/// starts from the beginning, and the deduplicator drops the events already stored. Failures throw `Error`.
class SourceReader {
 public:
  virtual ~SourceReader() = default;

  /// Returns false if the data read so far was rewritten or truncated. Always true for a new reader.
  virtual bool begin_pass(const PassOptions& options) = 0;
  /// Emits the next chunk of records, each between `begin_record` and `end_record`. Returns false when the
  /// pass is complete.
  virtual bool read_chunk(ReaderWorkspace& workspace, Emitter& out) = 0;
  /// Ends the pass and closes the source.
  virtual ReadProgress end_pass() = 0;
};

/// CSS colours for the web page's light and dark themes.
struct ThemeColour {
  std::string_view light;
  std::string_view dark;
};

/// Describes one client, and how to find and read its transcripts. docs/adapters.md shows how to add one.
struct Adapter {
  std::string_view runtime;
  ThemeColour colour;
  /// The shell command that resumes a session, without the id that ends it. Empty if there is none.
  std::string_view resume_command_prefix;
  std::span<const ToolDeclaration> tools;

  /// Returns the root directories of the client's transcripts. They need not exist.
  std::vector<std::string> (*get_roots)(const HomeEnvironment& home);
  /// Whether the directory at `relative_path` below a root can contain sources.
  bool (*should_descend)(std::string_view relative_path);
  /// Returns the source to read when the file at `path` (`relative_path` below a root) changes, or an empty
  /// string if there is none.
  std::string (*resolve_source_path)(const HomeEnvironment& home, const std::string& path,
                                     std::string_view relative_path);
  /// `out` is initialized with the defaults for `path`, which the adapter may override.
  std::unique_ptr<SourceReader> (*open_reader)(const std::string& path, Emitter& out);

  /// Returns a status that changes whenever the source does.
  std::optional<FileStatus> (*get_status)(const std::string& path) = get_file_status;
  /// Gives each session separate partition files. For sources that contain many sessions.
  bool should_partition_by_session = false;
  /// Describes when the client deletes its transcripts. Returns an empty string if it never does.
  std::string (*describe_retention)(const HomeEnvironment& home) = nullptr;
  /// Whether this client wrote the source at `path`. Called only for roots shared with another client.
  bool (*owns_source)(const std::string& path) = nullptr;
  /// Whether to skip the sources below `root` because their events are currently ingested from other files.
  bool (*is_superseded)(const HomeEnvironment& home, const std::string& root) = nullptr;
  /// Whether the multi-session source at `path` still contains `session`. Throws `Error`.
  bool (*has_session)(const std::string& path, std::string_view session) = nullptr;
  /// Returns additional roots from the client's settings files. Throws `Error` if such a file is unreadable.
  std::vector<std::string> (*read_configured_roots)(const HomeEnvironment& home) = nullptr;
  /// Whether the directory at `relative_path` matches the layout of `root`, for clients whose roots differ in
  /// layout. Restricts both `should_descend` and `resolve_source_path`.
  bool (*matches_layout)(std::string_view root, std::string_view relative_path) = nullptr;
  /// Returns files outside the roots that describe many sources. When one changes, `resolve_source_path`
  /// receives its path and file name. `get_status` must reflect their entries for a source.
  std::vector<std::string> (*get_index_files)(const HomeEnvironment& home) = nullptr;
};

/// Returns the number of components in `relative_path`: 1 for an entry directly below the root.
inline std::size_t get_path_depth(std::string_view relative_path) {
  return std::ranges::count(relative_path, '/') + 1;
}

}  // namespace tl::adapters
