#include "frontends/http/api.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "frontends/http/queries.hpp"
#include "frontends/http/runs.hpp"
#include "frontends/http/static_files.hpp"
#include "ingest/stream/status.hpp"
#include "query/events.hpp"
#include "query/listing_json.hpp"
#include "query/secrets.hpp"
#include "query/sql/sandbox.hpp"
#include "storage/resolutions.hpp"

namespace tl::http {
namespace {

// This is also the interval at which the page refreshes the stream's status.
constexpr Millis kLongPollTimeout = 5 * kSecond;

Response handle_search(const storage::Layout& layout, const Request& request) {
  const std::string text = request.get_required("q");
  query::EventQuery query{.filter = parse_filter(request),
                          .text_pattern = request.get_flag("regex")
                                              ? query::SearchPattern::from_regex(text)
                                              : query::SearchPattern::from_literal(text),
                          .event_type = request.get_text("type")};
  query.filter.limit =
      request.get_integer("limit", query::ListFilter::kDefaultLimit, 1, query::ListFilter::kMaxLimit);
  json::Writer out;
  out.begin_array();
  for (const model::EventRow& row : query::find_newest_events(query::IndexSnapshot(layout), query)) {
    const query::Excerpt excerpt =
        query.text_pattern->make_excerpt(row.text, query::kMaxListingCharacters / 2);
    query::write_listing_fields(out.begin_object(), row);
    out.add_field("key", compute_event_key(row)).add_field("before", excerpt.before);
    out.add_field("match", truncate_to_characters(excerpt.match, query::kMaxListingCharacters))
        .add_field("after", excerpt.after)
        .end();
  }
  return {out.end().take_text()};
}

Response add_resolution(const storage::Layout& layout, const Request& request) {
  const std::string id = request.get_required("id");
  return {query::resolve_secrets(Disk::get_default(), layout, {&id, 1}, request.get_required("status"))
              .get_json()};
}

[[noreturn]] void reject_unknown_endpoint(const Request& request) {
  throw HttpError(404, tl::format("endpoint not found: {} {}", request.method, request.path));
}

}  // namespace

Response Api::handle_request(const Request& request) {
  // The returned warning is ignored here, because /api/changes reports it.
  if (request.path.starts_with("/api/") && request.path != "/api/changes") catch_up_.run();
  if (request.method == "GET")
    return request.path.starts_with("/api/") ? handle_get(request) : get_static_file(request.path);
  if (request.method == "POST") return handle_post(request);
  throw HttpError(405, tl::format("{} is not supported", request.method));
}

Response Api::handle_get(const Request& request) {
  if (request.path == "/api/changes") return handle_changes(request);
  if (request.path == "/api/search") return handle_search(layout_, request);
  if (request.path == "/api/outline") return reader_.handle_outline(request);
  if (request.path == "/api/events") return reader_.handle_events(request);
  if (request.path == "/api/compare") return compare_runs(layout_, request);
  if (request.path == "/api/export") return export_run(layout_, request);
  if (request.path == "/api/review") return review_public_export(layout_, request);
  if (request.path == "/api/key")
    return {std::to_string(compute_event_key({.event_id = request.get_required("event")}))};
  if (request.path == "/api/labels") return list_labels(layout_, request);
  const auto sections = build_report_sections(request);
  if (!sections) reject_unknown_endpoint(request);
  return report_runner_.run(
      *sections,
      request.get_flag("stale") ? ReportRunner::Freshness::allow_stale : ReportRunner::Freshness::current,
      request.path == "/api/secrets" ? storage::read_resolution_lines(layout_) : "");
}

Response Api::handle_post(const Request& request) {
  if (request.path == "/api/labels") return add_label(layout_, request);
  if (request.path == "/api/resolutions") return add_resolution(layout_, request);
  if (request.path != "/api/sql") reject_unknown_endpoint(request);
  const auto _ = query_semaphore_.acquire();
  return {sql::run_sandboxed(layout_, request.get_required("sql")).to_json()};
}

Response Api::handle_changes(const Request& request) {
  change_feed_.detect_rewrite(layout_);
  const ChangeFeed::Version known_version = request.get_integer("after", -1, 0, INT64_MAX);
  const Millis deadline = monotonic_now() + kLongPollTimeout;
  // Without a stream, only this request polls the sources, so the server is idle while no page is open.
  std::optional<std::string> warning = catch_up_.poll();
  ChangeFeed::Summary summary;
  for (;;) {
    summary = change_feed_.wait_for_change(
        known_version, std::min(catch_up_.get_poll_interval(), deadline - monotonic_now()));
    if (summary.version != known_version || monotonic_now() >= deadline) break;
    if (const auto previous_warning = std::exchange(warning, catch_up_.poll()); warning != previous_warning)
      break;
  }
  const auto& [version, sessions] = summary;
  if (!warning) warning = change_feed_.get_warning();
  json::Writer out;
  out.begin_object().add_field("version", version).add_field("lake", layout_.get_root());
  out.add_field("streaming", stream::read_status(layout_).is_running)
      .add_field("behind", warning.transform(to_valid_utf8));
  if (sessions) {
    out.add_key("sessions").begin_array();
    for (const std::string& session : *sessions) out.add_value(session);
    out.end();
  }
  return {out.end().take_text()};
}

void Api::warm_caches() {
  catch_up_.run();
  for (const char* path : {"/api/overview", "/api/tools", "/api/sessions"}) {
    try {
      handle_get({.path = path});
    } catch (const std::exception&) {
      return;  // The page's own request reports the same error.
    }
  }
}

}  // namespace tl::http
