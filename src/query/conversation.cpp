#include "query/conversation.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <unordered_set>

#include "base/text.hpp"
#include "query/events.hpp"

namespace tl::query {
namespace {

// Rows are large, so they are sorted by pointer and moved only once.
using RowStorage = std::deque<model::EventRow>;
using ThreadRows = std::vector<model::EventRow*>;

bool is_selected_type(std::span<const std::string> types, std::string_view type) {
  return types.empty() || std::ranges::contains(types, type);
}

// The rows stored under one session id, across runtimes.
struct StoredSession {
  std::string id;
  bool is_ambiguous = false;  // A second session id matched, so the scan stopped early.
  RowStorage rows;
  std::map<std::string, model::SessionAttributesBuilder> attributes_by_runtime;
};

// A row whose type is not in `types` is retained only if it sets a session attribute or affects the order of
// other rows.
StoredSession read_stored_session(const IndexSnapshot& snapshot, EventQuery query,
                                  std::span<const std::string> types = {}) {
  query.needs_only_outline = [&](json::Value row) {
    return !is_selected_type(types, row["event_type"].get_text()) && row["extra"]["seq"].get_integer() > 0 &&
           !model::SessionAttributesBuilder::needs_full_row(row);
  };
  StoredSession stored;
  scan_rows(snapshot, query, [&](model::EventRow&& row) {
    if (stored.id.empty()) stored.id = row.session_id;
    stored.is_ambiguous = row.session_id != stored.id;
    if (stored.is_ambiguous) return kStopScan;
    stored.attributes_by_runtime[row.runtime].add(row);
    if (!row.is_outline()) stored.rows.push_back(std::move(row));
    return kNoTimeBound;
  });
  return stored;
}

// Sorts by `seq`. Rows without `seq` are older than the others, so they come first. They keep their
// line order within a partition, and partitions are merged by their running maximum timestamp.
void sort_thread(ThreadRows& thread) {
  std::ranges::sort(thread, {}, [](const model::EventRow* row) {
    return std::tuple(row->seq, row->seq == model::EventRow::kNoSeq ? 0 : row->ts, row->partition_index,
                      row->offset);
  });
  std::vector<std::pair<Millis, model::EventRow*>> unnumbered_rows;
  for (model::EventRow* row : thread) {
    if (row->seq != model::EventRow::kNoSeq) break;
    const bool is_same_file =
        !unnumbered_rows.empty() && unnumbered_rows.back().second->partition_index == row->partition_index;
    const Millis initial_time = row->ts == model::kNoTime ? kMaxTime : row->ts;
    unnumbered_rows.emplace_back(
        is_same_file ? std::max(unnumbered_rows.back().first, row->ts) : initial_time, row);
  }
  std::ranges::stable_sort(unnumbered_rows, {}, &std::pair<Millis, model::EventRow*>::first);
  std::ranges::transform(unnumbered_rows, thread.begin(), &std::pair<Millis, model::EventRow*>::second);
}

// Returns sorted threads by `agent_id`, which is empty for the main thread.
std::map<std::string, ThreadRows> group_threads(RowStorage& rows, std::string_view runtime) {
  std::map<std::string, ThreadRows> threads;
  for (model::EventRow& row : rows) {
    if (row.runtime == runtime) threads[row.agent_id].push_back(&row);
  }
  for (auto& [agent_id, thread] : threads) sort_thread(thread);
  return threads;
}

bool is_inheritance_marker(const model::EventRow& row) {
  return row.event_type == "meta" && row.kind == "inherited" && !row.parent_session_id.empty();
}

bool is_stored_under(const model::EventRow& row, std::string_view runtime, std::string_view session_id) {
  return row.session_id == session_id && row.runtime == runtime;
}

// Inserts inherited history into forks and imported sessions (docs/events.md). Owns the ancestors' rows.
class InheritanceResolver {
 public:
  explicit InheritanceResolver(const IndexSnapshot& snapshot) : snapshot_(snapshot) {}

  // Returns `own_rows`, the main thread of `session`, with its inherited rows inserted.
  ThreadRows resolve_main_thread(const SessionRef& session, const ThreadRows& own_rows) {
    ThreadRows full_thread;
    for (const SequencedRow& entry : expand_markers(histories_[session], own_rows)) {
      entry.row->is_inherited = !is_stored_under(*entry.row, session.runtime, session.id);
      full_thread.push_back(entry.row);
    }
    return full_thread;
  }

 private:
  // For an inherited row, `seq` is that of the inheritance marker that includes it.
  struct SequencedRow {
    std::int64_t seq;
    model::EventRow* row;
  };
  using SequencedRows = std::vector<SequencedRow>;

  struct SessionHistory {
    RowStorage rows;
    SequencedRows entries;
  };

  const SequencedRows& expand_markers(SessionHistory& history, const ThreadRows& own_rows) {
    // Breaks inheritance cycles: a recursive lookup of this session sees only `own_rows`.
    for (model::EventRow* row : own_rows) history.entries.push_back({row->seq, row});
    SequencedRows entries;
    std::unordered_set<const model::EventRow*> included_rows;
    for (model::EventRow* row : own_rows) {
      entries.push_back({row->seq, row});
      if (!is_inheritance_marker(*row)) continue;
      for (model::EventRow* ancestor_row : select_inherited_rows(*row)) {
        const bool is_new = !is_stored_under(*ancestor_row, row->runtime, row->session_id) &&
                            !is_inheritance_marker(*ancestor_row) &&
                            included_rows.insert(ancestor_row).second;
        if (is_new) entries.push_back({row->seq, ancestor_row});
      }
    }
    return history.entries = std::move(entries);
  }

  const SequencedRows& load_history(const SessionRef& session) {
    const auto [iterator, is_new] = histories_.try_emplace(session);
    SessionHistory& history = iterator->second;
    if (!is_new) return history.entries;
    history.rows =
        read_stored_session(snapshot_, {.filter = {.runtime = session.runtime}, .session_ids = {session.id}})
            .rows;
    return expand_markers(history, group_threads(history.rows, session.runtime)[""]);
  }

  ThreadRows select_inherited_rows(const model::EventRow& marker) {
    const SequencedRows& entries = load_history(
        {std::string(get_non_empty(marker.parent_runtime, marker.runtime)), marker.parent_session_id});
    const model::InheritedRange& range = marker.inherited_range;
    ThreadRows thread;
    if (range.is_by_seq) {
      auto entry = std::ranges::lower_bound(entries, range.from_seq, {}, &SequencedRow::seq);
      for (; entry != entries.end() && entry->seq <= range.through_seq; ++entry) thread.push_back(entry->row);
      return thread;
    }
    std::int64_t remaining_prompt_count = range.prompt_count;
    for (const SequencedRow& entry : entries) {
      const bool is_prompt = entry.row->event_type == "user";
      if (is_prompt && (remaining_prompt_count-- <= 0 || entry.row->prompt_ordinal >= range.until_ordinal))
        break;
      if (entry.row->ts <= marker.ts) thread.push_back(entry.row);
    }
    return thread;
  }

  const IndexSnapshot& snapshot_;
  std::map<SessionRef, SessionHistory> histories_;
};

// Inserts each side thread before the first main-thread row that is later than the side thread's first row.
std::vector<model::EventRow> interleave_threads(const ThreadRows& main_thread,
                                                std::vector<ThreadRows> side_threads) {
  std::ranges::stable_sort(side_threads, {},
                           [](const ThreadRows& side_thread) { return side_thread.front()->ts; });
  std::size_t row_count = main_thread.size();
  for (const ThreadRows& side_thread : side_threads) row_count += side_thread.size();
  std::vector<model::EventRow> rows;
  rows.reserve(row_count);
  auto side_thread = side_threads.begin();
  const auto append_side_threads_before = [&](Millis time) {
    for (; side_thread != side_threads.end() && side_thread->front()->ts < time; ++side_thread) {
      for (model::EventRow* row : *side_thread) rows.push_back(std::move(*row));
    }
  };
  for (model::EventRow* row : main_thread) {
    if (!is_inheritance_marker(*row)) append_side_threads_before(row->ts);
    rows.push_back(std::move(*row));
  }
  append_side_threads_before(kStopScan);
  return rows;
}

// Returns the only runtime in `stored` that equals `requested_runtime` or, if that is empty, is not "hooks".
// Returns an empty string if there are none or several.
std::string_view find_unique_runtime(const StoredSession& stored, std::string_view requested_runtime) {
  std::string_view unique_runtime;
  for (const auto& [runtime, attributes] : stored.attributes_by_runtime) {
    if (requested_runtime.empty() ? runtime == "hooks" : runtime != requested_runtime) continue;
    if (!unique_runtime.empty()) return {};
    unique_runtime = runtime;
  }
  return unique_runtime;
}

}  // namespace

Conversation load_conversation(const IndexSnapshot& snapshot, std::string_view id_or_prefix,
                               std::string_view runtime, std::span<const std::string> types) {
  // `resolve_session` also scans the session's rows, so it is called only if this scan is inconclusive.
  StoredSession stored =
      id_or_prefix.empty()
          ? StoredSession()
          : read_stored_session(snapshot, {.session_prefix = std::string(id_or_prefix)}, types);
  SessionRef session{std::string(find_unique_runtime(stored, runtime)), stored.id};
  if (stored.is_ambiguous || session.runtime.empty()) {
    session = resolve_session(snapshot, id_or_prefix, runtime);
    stored = read_stored_session(snapshot, {.session_ids = {session.id}}, types);
  }

  std::map<std::string, ThreadRows> threads = group_threads(stored.rows, session.runtime);
  InheritanceResolver resolver(snapshot);
  const ThreadRows main_thread = resolver.resolve_main_thread(session, threads[""]);
  threads.erase("");
  std::vector<ThreadRows> side_threads;
  side_threads.reserve(threads.size());
  for (auto& [agent_id, thread] : threads) side_threads.push_back(std::move(thread));
  if (session.runtime != "hooks") {
    for (const auto& [agent_id, decisions] : group_threads(stored.rows, "hooks")) {
      for (model::EventRow* decision : decisions) side_threads.push_back({decision});
    }
  }
  Conversation conversation{.session = session,
                            .attributes = std::move(stored.attributes_by_runtime[session.runtime]),
                            .rows = interleave_threads(main_thread, std::move(side_threads))};
  std::erase_if(conversation.rows,
                [&](const model::EventRow& row) { return !is_selected_type(types, row.event_type); });
  return conversation;
}

bool try_append_row(Conversation& conversation, model::EventRow&& row) {
  std::vector<model::EventRow>& rows = conversation.rows;
  const auto previous_row = std::find_if(rows.rbegin(), rows.rend(), [&](const model::EventRow& other) {
    return other.runtime == row.runtime && other.agent_id == row.agent_id && !other.is_inherited;
  });
  if (previous_row == rows.rend() || row.runtime != conversation.session.runtime) return false;
  // If another thread's rows are last, `row` can be appended only if it is a later main-thread row.
  const bool is_last = previous_row == rows.rbegin() ||
                       (row.agent_id.empty() && row.ts > conversation.attributes.get_max_ts());
  if (!is_last || row.seq <= previous_row->seq || is_inheritance_marker(row)) return false;
  conversation.attributes.add(row);
  rows.push_back(std::move(row));
  return true;
}

}  // namespace tl::query
