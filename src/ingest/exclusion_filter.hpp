#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ingest/field_masker.hpp"
#include "ingest/ignore_filter.hpp"
#include "ingest/tombstone_filter.hpp"
#include "model/event.hpp"
#include "storage/catalog/catalog.hpp"

namespace tl::ingest {

/// Assigns each event its session's project, the directory in which the main thread started, and determines
/// whether a tombstone or the settings exclude it. A sub-agent inherits both from its parent. Use one
/// instance per thread.
class ExclusionFilter {
 public:
  struct Exclusion {
    /// The session hash of the existing or new tombstone for the event's session.
    std::optional<Key> forgotten_session;
    bool is_newly_forgotten = false;
    bool is_in_forgotten_project = false;
    std::optional<IgnoreFilter::RuleHash> ignore_rule;

    [[nodiscard]] bool is_forgotten() const { return forgotten_session || is_in_forgotten_project; }
    explicit operator bool() const { return is_forgotten() || ignore_rule; }
  };

  explicit ExclusionFilter(const Settings& settings);

  IgnoreFilter& get_ignore_filter() { return ignore_filter_; }
  /// Call before the methods below, and again whenever `catalog` may have changed.
  void set_catalog(storage::Catalog& catalog, std::string_view runtime);

  /// Sets `event.project`, and moves a sub-agent's own directory to `event.cwd`.
  void assign_project(model::Event& event, model::EventBatch& batch);
  /// Records an ignored session in `marks`. The caller must record a newly forgotten session in the catalog.
  Exclusion find_exclusion(const model::Event& event, const model::EventBatch& batch,
                           storage::IgnoreMarks& marks);
  /// `runtime` may differ from the one passed to `set_catalog`.
  bool is_session_excluded(std::string_view runtime, std::string_view session);

 private:
  std::string find_stored_project(std::string_view session);
  bool is_forgotten(std::string_view runtime, std::string_view session);

  TombstoneFilter tombstone_filter_;
  IgnoreFilter ignore_filter_;
  FieldMasker session_masker_, project_masker_;
  storage::Catalog* catalog_ = nullptr;
  std::string_view runtime_;

  // The session and stored project of the last event. The views point into that event's batch.
  std::string_view cached_session_, cached_project_;
};

/// Returns the session that spawned the session of `event` as a sub-agent, or an empty view if `event` names
/// none.
std::string_view get_spawning_session(const model::Event& event, const model::EventBatch& batch);

}  // namespace tl::ingest
