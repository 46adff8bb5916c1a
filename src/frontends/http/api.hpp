#pragma once

#include "frontends/http/change_feed.hpp"
#include "frontends/http/conversation_reader.hpp"
#include "frontends/http/http.hpp"
#include "frontends/http/report_runner.hpp"
#include "ingest/stream/catch_up.hpp"
#include "operations/propagate_secrets.hpp"
#include "storage/layout.hpp"

namespace tl::http {

/// Handles the HTTP endpoints of one lake, which docs/web.md lists. Thread-safe.
class Api {
 public:
  Api(const storage::Layout& layout, stream::SyncMode sync, ChangeFeed& change_feed)
      : layout_(layout),
        catch_up_(layout, operations::propagate_secrets,
                  {.sync = sync, .lease_timeout = stream::CatchUp::kPollingLeaseTimeout}),
        change_feed_(change_feed),
        reader_(layout, change_feed),
        report_runner_(layout) {}

  Response handle_request(const Request& request);
  /// Precomputes the reports that the page requests first, while the browser starts.
  void warm_caches();

 private:
  Response handle_get(const Request& request);
  Response handle_post(const Request& request);
  Response handle_changes(const Request& request);

  const storage::Layout layout_;
  stream::CatchUp catch_up_;
  ChangeFeed& change_feed_;
  ConversationReader reader_;
  ReportRunner report_runner_;
  QuerySemaphore query_semaphore_;  // For /api/sql only, so that a slow user query cannot block reports.
};

}  // namespace tl::http
