#include "query/session.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/term/text.hpp"
#include "query/events.hpp"

namespace tl::query {
namespace {

constexpr std::size_t kMaxDisplayedCandidates = 10;

// `candidates` contains the newest row of each matching session.
[[noreturn]] void throw_ambiguous_session(std::string_view id_or_prefix, std::string_view hint,
                                          std::span<const model::EventRow> candidates) {
  std::string message =
      tl::format("'{}' matches several sessions; {}:", term::to_single_line(id_or_prefix), hint);
  for (const model::EventRow& row : candidates.first(std::min(candidates.size(), kMaxDisplayedCandidates))) {
    message +=
        "\n  " + term::to_single_line(tl::format("{} ({}) {}", row.session_id, row.runtime, row.project));
  }
  throw Error(candidates.size() > kMaxDisplayedCandidates ? message + "\n  and more" : message);
}

EventQuery make_candidate_query(std::string_view runtime) {
  // The limit is doubled because a session's hook decisions count as a second candidate.
  return {.filter = {.runtime = std::string(runtime), .limit = 2 * (kMaxDisplayedCandidates + 1)}};
}

void remove_hook_duplicates(std::vector<model::EventRow>& candidates) {
  std::vector<std::string> conversation_ids;
  for (const model::EventRow& row : candidates) {
    if (!row.is_hook()) conversation_ids.push_back(row.session_id);
  }
  std::erase_if(candidates, [&](const model::EventRow& row) {
    return row.is_hook() && std::ranges::contains(conversation_ids, row.session_id);
  });
}

}  // namespace

std::string complete_session_id(const IndexSnapshot& snapshot, std::string_view id_or_prefix,
                                std::string_view runtime) {
  if (id_or_prefix.empty()) throw Error("the session id is empty");
  EventQuery query = make_candidate_query(runtime);
  query.session_ids = {std::string(id_or_prefix)};
  bool has_exact_match = false;
  scan_rows(snapshot, query, [&](const model::EventRow&) {
    has_exact_match = true;
    return kStopScan;
  });
  if (has_exact_match) return std::string(id_or_prefix);

  query.session_ids.clear();
  query.session_prefix = id_or_prefix;
  std::vector<model::EventRow> candidates = find_newest_event_per_session(snapshot, query);
  if (candidates.empty()) return std::string(id_or_prefix);
  remove_hook_duplicates(candidates);
  if (std::ranges::any_of(candidates, [&](const model::EventRow& row) {
        return row.session_id != candidates.front().session_id;
      })) {
    throw_ambiguous_session(id_or_prefix, "use a longer id prefix", candidates);
  }
  return candidates.front().session_id;
}

SessionRef resolve_session(const IndexSnapshot& snapshot, std::string_view id_or_prefix,
                           std::string_view runtime) {
  EventQuery query = make_candidate_query(runtime);
  query.session_ids = {complete_session_id(snapshot, id_or_prefix, runtime)};
  std::vector<model::EventRow> candidates = find_newest_event_per_session(snapshot, query);
  if (candidates.empty()) {
    throw UnknownSessionError(tl::format("unknown session '{}'{}; 'transcript-lake sessions' lists them",
                                         term::to_single_line(id_or_prefix),
                                         runtime.empty() ? "" : tl::format(" in {}", runtime)));
  }
  remove_hook_duplicates(candidates);
  if (candidates.size() > 1) throw_ambiguous_session(id_or_prefix, "choose one with --runtime", candidates);
  return {candidates.front().runtime, candidates.front().session_id};
}

std::vector<SessionRef> find_sub_agent_sessions(const IndexSnapshot& snapshot, const SessionRef& parent) {
  std::vector<model::EventRow> rows =
      find_all_events(snapshot, {.filter = {.runtime = parent.runtime}, .parent_session_id = parent.id});
  std::ranges::sort(rows,
                    [](const model::EventRow& a, const model::EventRow& b) { return model::is_newer(b, a); });
  std::vector<SessionRef> sessions;
  for (const model::EventRow& row : rows) {
    SessionRef session{row.runtime, row.session_id};
    if (row.is_sidechain && row.agent_id.empty() && row.has_parent() &&
        !std::ranges::contains(sessions, session)) {
      sessions.push_back(std::move(session));
    }
  }
  return sessions;
}

}  // namespace tl::query
