#pragma once

#include <string>
#include <string_view>

#include "base/json_fields.hpp"
#include "ingest/stream/lake_directory.hpp"
#include "ingest/stream/log_sink.hpp"

namespace tl::stream {

/// The stream's output: log records on stdout, warnings on stderr, and the status file. Callers must mask all
/// text that they pass.
class StreamLog {
 public:
  enum class Format { text, json };

  StreamLog(const LakeDirectory& directory, Format format);

  void write_record(std::string_view kind, const json::Fields& fields = {});
  void write_warning(std::string_view message);
  /// Writes the status file. A write failure, such as a full disk, is logged and not thrown. Does nothing
  /// while the lake's directory is missing.
  void write_status(std::string_view state, const json::Fields& fields);

 private:
  [[nodiscard]] std::string format_record(std::string_view kind, const json::Fields& fields) const;

  const LakeDirectory& directory_;
  const Format format_;
  LogSink stdout_sink_;
  LogSink stderr_sink_;
  bool is_status_write_failing_ = false;
};

}  // namespace tl::stream
