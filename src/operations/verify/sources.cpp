// Replays the sources, and compares their events and token counts with what is stored.

#include <atomic>

#include "adapters/hooks/hook_segment.hpp"
#include "base/parallel.hpp"
#include "ingest/copied_history.hpp"
#include "ingest/coverage.hpp"
#include "ingest/exclusion_filter.hpp"
#include "ingest/field_masker.hpp"
#include "integrations/tama/commit_record.hpp"
#include "mask/marker.hpp"
#include "model/hit_list.hpp"
#include "operations/replay.hpp"
#include "operations/row_masker.hpp"
#include "operations/verify/checks.hpp"

namespace tl::operations {
namespace {

using adapters::Source;
using model::Event;

constexpr FindingKind kMissing{
    "missing", "missing from the lake, although the cursor marks this source as ingested", "event"};
constexpr FindingKind kAltered{"altered", "whose content differs from the source", "event"};
constexpr FindingKind kTokenMismatch{"tokens", "of this source with different token counts in the lake",
                                     "request"};
constexpr FindingKind kUnreadable{"unreadable", "a source cannot be read"};
constexpr FindingKind kCursorPastEnd{"cursors", "the cursor offset exceeds the size of this source"};

constexpr FindingKind kHistory{"history", "older than the lake; 'backfill' adds them", "event"};
constexpr FindingKind kUnread{"unread", "not read yet; 'stream' or 'backfill' adds them", "event"};
constexpr FindingKind kStoredAsLegacyRows{"original-events", "in sources that Transcript Lake 0.x read",
                                          "event"};
constexpr FindingKind kForgotten{"forgotten", "excluded by 'forget'", "event"};
constexpr FindingKind kIgnored{"ignored", "of projects that the settings ignore", "event"};
constexpr FindingKind kSharedHistory{"shared", "stored under another session that has the same history",
                                     "event"};
constexpr FindingKind kPruned{"pruned", "pruned or extended by the client after being stored", "event"};
constexpr FindingKind kDifferentMaskingRules{"other-rules",
                                             "masked by rules that differ from the current ones", "event"};
constexpr FindingKind kSourceMissing{"source-gone", "no longer in any source on this machine",
                                     "stored event"};
constexpr FindingKind kSegmentRejected{"refused", "rejected as invalid; 'doctor' shows the reason",
                                       "Tama segment"};

// Returns true if `stored_text` can result from replacing substrings of `raw_text` with mask markers.
bool is_masked_form(std::string_view stored_text, std::string_view raw_text) {
  if (!stored_text.contains(mask::kMarkerPrefix)) return false;
  while (!stored_text.empty()) {
    const std::string_view unmasked_part = stored_text.substr(0, stored_text.find(mask::kMarkerPrefix));
    const std::size_t position = raw_text.find(unmasked_part);
    if (position == std::string_view::npos) return false;
    raw_text.remove_prefix(position + unmasked_part.size());
    stored_text.remove_prefix(unmasked_part.size());
    if (!stored_text.empty())
      stored_text.remove_prefix(std::max<std::size_t>(1, mask::get_marker_size(stored_text)));
  }
  return true;
}

// Clients replace old tool output with a placeholder, remove images, and extend a reply in place.
bool is_likely_pruned(const Event& event, std::string_view stored_text, std::string_view source_text) {
  constexpr std::size_t kMaxPlaceholderBytes = 256;
  const bool is_placeholder =
      source_text.size() < std::min(stored_text.size(), kMaxPlaceholderBytes) && source_text.contains('[');
  return (event.type == model::Type::tool_result && is_placeholder) || stored_text.contains("[image]") ||
         (event.type != model::Type::user && source_text.starts_with(stored_text));
}

class SourceVerifier {
 public:
  SourceVerifier(LakeSnapshot& snapshot, StoredEventIndex& event_index, const Settings& settings,
                 VerificationFindings& findings)
      : snapshot_(snapshot), event_index_(event_index), settings_(settings), findings_(findings) {
    while (workers_.size() < get_worker_count()) workers_.emplace_back(settings);
    for (WorkerState& worker : workers_) {
      if (snapshot.cursors) worker.filter.get_ignore_filter().load(*snapshot.cursors);
    }
  }

  void run(const ProgressCallback& progress) {
    adapters::SourceListing listing =
        list_sources_and_segments({adapters::HomeEnvironment::from_environment(), settings_});
    for (const adapters::ListingError& error : listing.errors) report_unreadable(error.message);
    sources_ = std::move(listing.sources);
    findings_.source_count = sources_.size();
    std::ranges::sort(sources_, std::greater(), [](const Source& source) { return source.status.size; });
    std::uint64_t total_bytes = 0;
    for (const Source& source : sources_) total_bytes += source.status.size;
    std::atomic<std::uint64_t> completed_bytes = 0;
    parallel_for(sources_.size(), [&](std::size_t index, unsigned worker) {
      check_source(index, workers_[worker]);
      if (progress) progress(completed_bytes += sources_[index].status.size, total_bytes);
    });
    report_mismatches();
    report_token_mismatches();
  }

 private:
  struct WorkerState {
    explicit WorkerState(const Settings& settings)
        : masker(settings.masking), row_masker(settings.masking), filter(settings) {}
    adapters::ReaderWorkspace workspace;
    json::Parser parser;
    mask::Masker masker;
    RowMasker row_masker;
    ingest::ExclusionFilter filter;

    // State of the current source. It is evaluated after the replay, because the source may change while it
    // is read.
    ingest::ContentIdGenerator content_ids;
    storage::IgnoreMarks ignore_marks;
    std::vector<Key> missing_event_ids;
    std::vector<std::pair<Key, TokenCounts>> usage_reports;
  };

  void report_unreadable(std::string_view message) {
    findings_.add_difference(kUnreadable, ingest::mask_message(message, settings_.masking));
  }

  // Returns the reason why events of `source` may be missing from the lake, or `std::nullopt` if all must be
  // stored.
  std::optional<FindingKind> find_source_exemption(const Source& source, json::Parser& parser) {
    if (!snapshot_.cursors) return kUnread;
    if (is_segment(source)) {
      const std::string_view id = adapters::parse_segment_id(source.path);
      if (event_index_.legacy_segment_ids.contains(id)) return kStoredAsLegacyRows;
      return tama::SegmentCommitRecord::find(*snapshot_.cursors, id, parser) ? std::nullopt
                                                                             : std::optional(kUnread);
    }
    const auto cursor = snapshot_.cursors->find(source.path);
    if (cursor && cursor->state == storage::Cursor::State::unmigrated) return kStoredAsLegacyRows;
    const auto status = source.adapter->get_status(source.path);
    switch (status ? ingest::get_source_status(cursor, *status) : ingest::SourceStatus::stale) {
      case ingest::SourceStatus::history: return kHistory;
      case ingest::SourceStatus::stale: return kUnread;
      case ingest::SourceStatus::up_to_date: break;
    }
    if (cursor->offset > cursor->size) findings_.add_difference(kCursorPastEnd, source.path);
    return std::nullopt;
  }

  void check_source(std::size_t source_index, WorkerState& worker) {
    const Source& source = sources_[source_index];
    worker.missing_event_ids.clear();
    worker.usage_reports.clear();
    worker.content_ids = {};
    worker.filter.set_catalog(snapshot_.ledger_catalog, source.adapter->runtime);
    try {
      replay_source(source, worker.workspace, [&](const model::EventBatch& batch) {
        for (const Event& event : batch.events) check_event(event, batch, source.adapter->runtime, worker);
        return true;
      });
    } catch (const Error& error) {
      if (is_segment(source) && find_source_exemption(source, worker.parser) == kUnread)
        return findings_.add_note(kSegmentRejected);
      if (source.adapter->get_status(source.path) == source.status) report_unreadable(error.what());
    }

    const std::optional<FindingKind> exemption = find_source_exemption(source, worker.parser);
    for (const Key id : worker.missing_event_ids)
      exemption ? findings_.add_note(*exemption) : findings_.add_difference(kMissing, source.path, id);
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, tokens] : worker.usage_reports) {
      RequestUsage& request = event_index_.requests[key];
      if (tokens >= request.max_reported_tokens) request.source_index = source_index;
      request.max_reported_tokens = std::max(request.max_reported_tokens, tokens);
      if (!exemption) request.max_ingested_tokens = std::max(request.max_ingested_tokens, tokens);
    }
  }

  // Returns the reason why `event` is not expected to have its own row, or `std::nullopt` if it must have
  // one.
  std::optional<FindingKind> find_event_exemption(const Event& event, const model::EventBatch& batch,
                                                  WorkerState& worker) {
    const auto ledger_entry = snapshot_.ledger_catalog.events.get(event.id);
    if (ledger_entry) return ledger_entry->thread == 0 ? kForgotten : kStoredAsLegacyRows;
    if (const auto exclusion = worker.filter.find_exclusion(event, batch, worker.ignore_marks))
      return exclusion.is_forgotten() ? kForgotten : kIgnored;
    return event.is_copy || event.is_attached ? std::optional(kSharedHistory) : std::nullopt;
  }

  // Copied history, and a parent event that was ingested after its copy, are stored under content-derived
  // ids.
  StoredEvent* find_by_content(const Event& event, const ingest::CopyOrigin& origin, WorkerState& worker) {
    if (origin.session.empty() || !event.agent.empty()) return nullptr;
    return event_index_.find(worker.content_ids.derive_id(origin.runtime, origin.session, event));
  }

  void check_event(const Event& event, const model::EventBatch& batch, std::string_view runtime,
                   WorkerState& worker) {
    const auto origin =
        event.is_copy ? ingest::CopyOrigin::read(event, batch) : ingest::CopyOrigin{runtime, event.session};
    StoredEvent* stored_event = event_index_.find(event.id);
    // Each title change is stored under an id derived from the previous one. Compare with the latest.
    for (Key id = event.id.derive(0); event.is_current_title && event_index_.find(id) != nullptr;
         id = id.derive(0)) {
      stored_event = event_index_.find(id);
    }
    StoredEvent* const content_match =
        stored_event == nullptr ? find_by_content(event, origin, worker) : nullptr;
    std::optional<FindingKind> reason =
        stored_event == nullptr ? find_event_exemption(event, batch, worker) : std::nullopt;
    if (content_match != nullptr) {
      reason = kSharedHistory;
      // Compare only marked copies: another client's import, or a sub-agent's copy of a prompt, also differs
      // in fields other than the text.
      if (event.is_copy) compare_event(event, *content_match, worker);
    }
    if (stored_event != nullptr) {
      compare_event(event, *stored_event, worker);
    } else if (!event.is_usage_only && (content_match == nullptr || !event.is_copy)) {
      reason ? findings_.add_note(*reason) : worker.missing_event_ids.push_back(event.id);
    }
    if (event.usage_key.empty()) return;
    const auto replacement_key = ingest::hash_sensitive_usage_key(event.usage_key, worker.masker);
    const Key key =
        storage::compute_usage_key(origin.runtime, replacement_key ? *replacement_key : event.usage_key);
    worker.usage_reports.emplace_back(key, TokenCounts{event.usage.output, event.usage.get_tokens_in()});
    if (!reason) return;
    const std::scoped_lock lock(mutex_);
    event_index_.requests[key].is_exempt = true;
  }

  void compare_event(const Event& event, StoredEvent& stored_event, WorkerState& worker) {
    if (stored_event.session_hash != static_cast<std::uint32_t>(hash64(event.session)))
      findings_.add_note(kSharedHistory);
    const std::string_view type = model::get_type_name(event.type);
    std::optional<FindingKind> mismatch;
    // Compare the unmasked text first, because most events contain no secrets.
    if (stored_event.content_hash != compute_content_hash(type, event.tool, event.text)) {
      const std::string tool(worker.masker.mask(event.tool).text.get_view());
      const std::string_view source_text =
          worker.masker.mask(event.text, mask::kMaxTextBytes, {}, event.context).text.get_view();
      if (stored_event.content_hash != compute_content_hash(type, tool, source_text))
        mismatch = classify_mismatch(event, source_text, stored_event, worker);
    }
    const std::scoped_lock lock(mutex_);
    stored_event.is_in_source = 1;
    if (mismatch) {
      mismatches_.emplace(&stored_event, *mismatch);
    } else {
      stored_event.is_verified = 1;
    }
  }

  std::optional<FindingKind> classify_mismatch(const Event& event, std::string_view source_text,
                                               const StoredEvent& stored_event, WorkerState& worker) {
    const StoredEvent event_copy = [&] {
      const std::scoped_lock lock(mutex_);
      return stored_event;
    }();
    const auto row = event_index_.read_row(event_copy, worker.parser);
    if (!row || row->fields["event_type"].get_text() != model::get_type_name(event.type)) return kAltered;
    const std::string_view text = row->fields["text"].get_text();
    if (worker.row_masker.mask_row(row->fields)) return std::nullopt;  // Already reported as `kUnmasked`.
    if (text == source_text)
      return row->fields["tool_name"].get_text().contains(mask::kMarkerPrefix) ? kDifferentMaskingRules
                                                                               : kAltered;
    if (is_masked_form(text, event.text))
      return model::has_repeated_secret(row->extra) ? std::nullopt : std::optional(kDifferentMaskingRules);
    // Ingest removes the start of a session's secret from the end of a truncated text.
    if (row->extra["cut_bytes"] && source_text.starts_with(text) &&
        source_text.size() - text.size() <= mask::SessionSecrets::kMaxBytes)
      return std::nullopt;
    return event.is_current_title || is_likely_pruned(event, text, source_text) ? kPruned : kAltered;
  }

  // An event can occur in several sources. Report a mismatch only if none of them matches the stored row.
  void report_mismatches() {
    for (const auto& [event, kind] : mismatches_) {
      if (event->is_verified != 0) continue;
      kind == kAltered ? event_index_.report_difference(kind, *event, findings_) : findings_.add_note(kind);
    }
    findings_.add_note(kSourceMissing,
                       std::ranges::count_if(event_index_.events, [](const StoredEvent& event) {
                         return event.is_in_source == 0 && event.is_verified == 0;
                       }));
  }

  void report_token_mismatches() {
    for (const auto& [id, key] : event_index_.event_usage_keys) {
      if (event_index_.find(id)->is_in_source == 0) event_index_.requests[key].has_rows_without_source = true;
    }
    for (const auto& [key, request] : event_index_.requests.get_entries()) {
      const bool has_excess_tokens =
          request.stored_tokens > request.max_reported_tokens && !request.has_rows_without_source;
      if (!request.is_exempt && (request.stored_tokens < request.max_ingested_tokens || has_excess_tokens) &&
          !sources_.empty())
        findings_.add_difference(kTokenMismatch, sources_[request.source_index].path);
    }
  }

  LakeSnapshot& snapshot_;
  StoredEventIndex& event_index_;
  const Settings& settings_;
  VerificationFindings& findings_;
  std::deque<WorkerState> workers_;
  std::vector<Source> sources_;

  std::mutex mutex_;  // Guards the event flags and `requests` in `event_index_`, and `mismatches_`.
  std::map<const StoredEvent*, FindingKind> mismatches_;
};

}  // namespace

void check_sources(LakeSnapshot& snapshot, StoredEventIndex& event_index, const Settings& settings,
                   const ProgressCallback& progress, VerificationFindings& findings) {
  SourceVerifier(snapshot, event_index, settings, findings).run(progress);
}

}  // namespace tl::operations
