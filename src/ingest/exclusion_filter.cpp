#include "ingest/exclusion_filter.hpp"

#include "base/text.hpp"
#include "model/stored_row.hpp"

namespace tl::ingest {

std::string_view get_spawning_session(const model::Event& event, const model::EventBatch& batch) {
  const bool can_name_parent = event.is_sidechain && event.agent.empty() && event.type == model::Type::meta &&
                               event.kind != "inherited";
  return can_name_parent ? batch.find_extra(event, "parent_session_id").text : "";
}

ExclusionFilter::ExclusionFilter(const Settings& settings)
    : tombstone_filter_(settings.masking),
      ignore_filter_(settings),
      session_masker_(settings.masking),
      project_masker_(settings.masking) {}

void ExclusionFilter::set_catalog(storage::Catalog& catalog, std::string_view runtime) {
  catalog_ = &catalog;
  runtime_ = runtime;
  cached_session_ = cached_project_ = {};
  tombstone_filter_.set_catalog(catalog, runtime);
}

std::string ExclusionFilter::find_stored_project(std::string_view session) {
  if (session.empty()) return {};
  return catalog_->get_project(
      storage::compute_thread_key(runtime_, session_masker_(session).text.get_view(), ""));
}

void ExclusionFilter::assign_project(model::Event& event, model::EventBatch& batch) {
  // A hook decision keeps its own project, the directory in which the hook ran.
  if (!model::is_conversation(runtime_, event.session)) return;
  if (event.session != cached_session_ || cached_project_.empty()) {
    std::string project = find_stored_project(event.session);
    if (project.empty()) project = find_stored_project(get_spawning_session(event, batch));
    cached_session_ = event.session;
    cached_project_ = batch.copy_to_arena(project);
  }
  if (cached_project_.empty() || cached_project_ == event.project) return;
  // Keep the unmasked path if it masks to the stored project, since the settings are compared with unmasked
  // paths.
  if (project_masker_(event.project).text.get_view() == cached_project_) return;
  const std::string_view directory = get_non_empty(event.cwd, event.project);
  event.project = cached_project_;
  event.cwd = directory == cached_project_ ? "" : directory;
}

ExclusionFilter::Exclusion ExclusionFilter::find_exclusion(const model::Event& event,
                                                           const model::EventBatch& batch,
                                                           storage::IgnoreMarks& marks) {
  if (const auto hash = tombstone_filter_.find_session_tombstone(event.session))
    return {.forgotten_session = hash};
  const std::string_view parent = get_spawning_session(event, batch);
  const std::string_view digest = event.project.empty() ? batch.find_extra(event, "project_digest").text : "";
  // Only an event of the main thread can exclude a whole session.
  const bool decides_for_session = event.agent.empty() && model::is_conversation(runtime_, event.session);

  const bool is_in_forgotten_project =
      tombstone_filter_.is_project_forgotten(event.project) ||
      (!digest.empty() && catalog_->has_tombstone(storage::hash_project_digest(digest)));
  if (decides_for_session && (is_in_forgotten_project || is_forgotten(runtime_, parent))) {
    // Clear the cached result, which the new tombstone invalidates.
    tombstone_filter_.set_catalog(*catalog_, runtime_);
    return {.forgotten_session = storage::compute_session_hash(runtime_, event.session),
            .is_newly_forgotten = true};
  }
  if (is_in_forgotten_project) return {.is_in_forgotten_project = true};

  auto rule = ignore_filter_.find_session_rule(event.session);
  if (!rule) rule = ignore_filter_.find_session_rule(parent);
  if (!rule) rule = ignore_filter_.find_project_rule(event.project, digest);
  if (rule) ignore_filter_.add_session(decides_for_session ? event.session : "", *rule, marks);
  return {.ignore_rule = rule};
}

bool ExclusionFilter::is_forgotten(std::string_view runtime, std::string_view session) {
  return !session.empty() &&
         (catalog_->is_session_forgotten(runtime, session) ||
          catalog_->is_session_forgotten(runtime, session_masker_(session).text.get_view()));
}

bool ExclusionFilter::is_session_excluded(std::string_view runtime, std::string_view session) {
  return is_forgotten(runtime, session) || ignore_filter_.find_session_rule(session);
}

}  // namespace tl::ingest
