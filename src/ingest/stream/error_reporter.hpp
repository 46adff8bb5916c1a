#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "ingest/stream/log.hpp"

namespace tl::stream {

/// Reports an error that suspends ingestion, once for any number of consecutive failures with the same
/// message.
class ErrorReporter {
 public:
  /// `advice` follows each error in the warning, and must outlive the reporter.
  ErrorReporter(StreamLog& log, std::string_view advice) : log_(log), advice_(advice) {}

  /// Logs `masked_error`, and writes the status `degraded` with `status_fields` added.
  void report_error(std::string masked_error, json::Fields status_fields = {});
  [[nodiscard]] bool has_error() const { return !last_error_.empty(); }
  /// Returns the last error, and clears it.
  std::string take_error() { return std::exchange(last_error_, {}); }

 private:
  StreamLog& log_;
  const std::string_view advice_;
  std::string last_error_;
};

}  // namespace tl::stream
