#include "ingest/stream/error_reporter.hpp"

#include <utility>

#include "base/text.hpp"
#include "base/time.hpp"

namespace tl::stream {

void ErrorReporter::report_error(std::string masked_error, json::Fields status_fields) {
  if (masked_error == last_error_) return;
  last_error_ = std::move(masked_error);
  log_.write_warning(concat({last_error_, "; ", advice_}));
  log_.write_record("error", {{"error", last_error_}});
  status_fields.emplace(status_fields.begin(), "updatedAt", format_iso_time(now()));
  status_fields.emplace_back("error", last_error_);
  log_.write_status("degraded", status_fields);
}

}  // namespace tl::stream
