#include "frontends/http/runs.hpp"

#include "base/text.hpp"
#include "frontends/arguments.hpp"
#include "query/labels.hpp"
#include "render/export/export.hpp"
#include "render/transcript/diff.hpp"
#include "render/transcript/public_view.hpp"
#include "storage/labels.hpp"

namespace tl::http {
namespace {

Response make_labels_response(const storage::Layout& layout, const std::string& session,
                              const std::string& runtime) {
  return {query::query_labels(
              layout, {.session_id = session, .runtime = runtime, .limit = query::ListFilter::kMaxLimit})
              .get_json()};
}

transcript::AgentRun load_requested_run(const storage::Layout& layout, const Request& request) {
  return transcript::load_run(query::IndexSnapshot(layout), request.get_required("id"),
                              request.get_text("runtime"));
}

std::vector<std::string> parse_redactions(const Request& request) {
  const std::string lines = request.get_text("redact");
  std::vector<std::string> redactions;
  for (const std::string_view line : split(lines, '\n')) {
    if (!trim(line).empty()) redactions.emplace_back(line);
  }
  return redactions;
}

}  // namespace

Response compare_runs(const storage::Layout& layout, const Request& request) {
  using namespace transcript;
  const query::IndexSnapshot snapshot(layout);
  const auto load_transcript = [&](std::string_view name) {
    return make_transcript(
        load_run(snapshot, request.get_required(name), request.get_text(concat({name, "_of"}))));
  };
  const ComparisonScope scope =
      request.get_flag("actions") ? ComparisonScope::actions : ComparisonScope::behaviour;
  return {format_comparison_json(compare_transcripts(load_transcript("a"), load_transcript("b"), scope),
                                 RowSelection::all_rows)};
}

Response export_run(const storage::Layout& layout, const Request& request) {
  const exports::ExportFormat& format = frontends::get_export_format(request.get_required("format"));
  const bool is_public = request.get_flag("public");
  const std::vector<std::string> redactions = parse_redactions(request);
  if (!is_public && !redactions.empty()) throw Error("'redact' needs public=1");
  transcript::AgentRun run = load_requested_run(layout, request);
  if (is_public) transcript::make_public(run, redactions);
  // The content type forces a download, so that exported HTML is never rendered in this origin.
  return {format.render(run), "application/octet-stream"};
}

Response review_public_export(const storage::Layout& layout, const Request& request) {
  transcript::AgentRun run = load_requested_run(layout, request);
  return {transcript::make_public(run, parse_redactions(request)).to_json()};
}

Response list_labels(const storage::Layout& layout, const Request& request) {
  return make_labels_response(layout, request.get_required("id"), request.get_text("runtime"));
}

Response add_label(const storage::Layout& layout, const Request& request) {
  storage::Label label = storage::Label::create(request.get_required("aspect"), request.get_required("value"),
                                                request.get_text("note"), "manual");
  const auto [runtime, id] = query::resolve_session(query::IndexSnapshot(layout), request.get_required("id"),
                                                    request.get_text("runtime"));
  label.session = id;
  label.runtime = runtime;
  storage::append_label(Disk::get_default(), layout, label);
  return make_labels_response(layout, id, runtime);
}

}  // namespace tl::http
