#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "storage/layout.hpp"

namespace tl::stream {

/// The lock that a running stream holds.
inline constexpr std::string_view kStreamLock = "stream";

/// The contents of `stream-status.json`, reconciled with whether a process holds `kStreamLock`.
struct StreamStatus {
  enum class FileState { absent, valid, invalid };

  FileState file_state = FileState::absent;
  json::Parser parser;  ///< Owns `summary`.
  json::Value summary;  ///< The file's JSON if it is valid, and otherwise missing.
  std::string error;    ///< Why the file is invalid, or else the last error that the stream reported.
  /// `catching-up`, `running`, `degraded` or `stopped` as reported; `dead` if the stream exited without
  /// reporting `stopped`.
  std::string state;
  bool is_running = false;
};

StreamStatus read_status(const storage::Layout& layout);

}  // namespace tl::stream
