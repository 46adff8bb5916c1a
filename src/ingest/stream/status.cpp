#include "ingest/stream/status.hpp"

#include "storage/lease.hpp"

namespace tl::stream {

StreamStatus read_status(const storage::Layout& layout) {
  StreamStatus status{.is_running = storage::FileLock::is_held(layout, kStreamLock)};
  const auto text = read_file_if_present(layout.get_stream_status_path());
  if (!text) return status;
  const json::Value summary = status.parser.parse(*text);
  if (!summary["state"].is_string()) {
    status.file_state = StreamStatus::FileState::invalid;
    status.error = layout.get_stream_status_path() +
                   " is malformed: expected a JSON object with a string 'state'; the next 'transcript-lake "
                   "stream' replaces it";
    return status;
  }
  status.file_state = StreamStatus::FileState::valid;
  status.summary = summary;
  status.error = summary["error"].get_text();
  status.state =
      status.is_running || summary["state"].get_text() == "stopped" ? summary["state"].get_text() : "dead";
  return status;
}

}  // namespace tl::stream
