#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings/settings.hpp"
#include "ingest/copied_history.hpp"
#include "ingest/exclusion_filter.hpp"
#include "ingest/field_masker.hpp"
#include "model/event.hpp"
#include "storage/ledger.hpp"

namespace tl::ingest {

/// Consecutive events of a source that are already stored under another session, its parent.
struct CopiedEventRange {
  storage::ThreadKey parent_thread = 0;
  std::string parent_runtime, parent_session;
  bool has_conversation = false;  ///< Unrelated sessions can share `meta` events, which are boilerplate.
  std::uint64_t from_seq = 0;
  std::uint64_t through_seq = 0;
  Key first_id, last_id;
  // `time` and `line` are those of the last event in the range.
  Millis time = 0;
  std::uint64_t line = 0;
  std::string session, project;
  bool is_sidechain = false;
};

/// The deduplication state that persists across the batches of one source.
struct DeduplicationState {
  std::optional<CopiedEventRange> inherited_range;
  ContentIdGenerator content_ids;
  /// Whether the source has reached an event that is listed in its session's tombstone.
  bool has_reached_tombstone = false;
  bool has_forgotten_events = false;
  storage::IgnoreMarks ignore_marks;
};

/// The events of a batch to store, each with its `seq` and its usage delta.
struct DeduplicationResult {
  std::vector<model::Event> events;
  /// Not stored, because another thread has them. Their secrets apply to this session too.
  std::vector<model::Event> inherited_events;
  bool fills_gap = false;
  std::vector<storage::SessionTombstone> tombstones;  ///< New tombstones to append to the ledger.
};

/// Selects the events that are not in the lake yet, and records them in the catalog. Batches must be passed
/// in the order in which they will be written.
class Deduplicator {
 public:
  explicit Deduplicator(const Settings& settings);

  struct Request {
    storage::Catalog& catalog;
    std::string_view runtime;
    model::EventBatch& batch;
    DeduplicationState& state;
    DeduplicationResult& result;
  };

  IgnoreFilter& get_ignore_filter() { return filter_.get_ignore_filter(); }

  /// If `is_source_end` is true, also emits the `inherited` event for a range that no new event has followed.
  void deduplicate_batch(const Request& request, bool is_source_end);
  /// Selects the events for regenerating a missing output file: new events, and those that only an `adopted`
  /// ledger record lists. The events must have no usage.
  void select_missing_events(const Request& request);

 private:
  void begin_request(const Request& request);
  void load_thread(std::string_view session, std::string_view agent);
  void save_thread();

  bool apply_exclusions(const model::Event& event);
  void add_event_tombstone(const model::Event& event, Key session);
  bool attach_event(model::Event& event);
  bool resolve_copy(model::Event& event);
  void assign_unique_title_id(model::Event& event);
  void deduplicate_event(model::Event event);
  void convert_to_usage_event(model::Event& event);
  [[nodiscard]] Key get_usage_key(const model::Event& event) const;
  bool apply_usage_delta(model::Event& event);
  void track_duplicate(const model::Event& event, storage::EventLocation location);
  void emit_inherited_event();
  void accept_event(model::Event event);

  FieldMasker session_masker_, agent_masker_, project_masker_, title_masker_;
  mask::Masker usage_key_masker_;
  ExclusionFilter filter_;

  // The state of the current request.
  const Request* request_ = nullptr;
  std::string thread_session_, thread_agent_;
  storage::ThreadKey thread_key_ = 0;
  storage::ThreadRecord thread_;
  bool is_thread_dirty_ = false;
  bool thread_has_copied_history_ = false;
};

}  // namespace tl::ingest
