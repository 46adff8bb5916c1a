#include "model/session_attributes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::model {
namespace {

// Must match the length of the column `headline` of `event_facts`.
constexpr std::size_t kMaxTitleCharacters = 240;

bool is_title_kind(std::string_view kind) {
  return is_one_of(kind, {"title", "title_change", "summary", "session_start"});
}

// Events of these kinds can have another session's timestamp, so they do not extend the session's time span.
bool is_outside_span(std::string_view kind) {
  return is_one_of(kind, {"title", "title_change", "summary", "inherited", "injected", "usage"});
}

}  // namespace

void SessionAttributesBuilder::Candidate::update_if_earlier(const SortKey& new_key,
                                                            std::string_view new_value) {
  if (new_value.empty() || (key && *key <= new_key)) return;
  key = new_key;
  value = new_value;
}

bool SessionAttributesBuilder::Candidate::update_if_later(const SortKey& new_key,
                                                          std::string_view new_value) {
  if (new_value.empty() || (key && *key >= new_key)) return false;
  key = new_key;
  value = new_value;
  return true;
}

bool SessionAttributesBuilder::needs_full_row(json::Value stored_row) {
  if (stored_row["event_type"].get_text() == "user") return true;
  for (const auto [key, value] : stored_row["extra"].get_members()) {
    if (is_one_of(key, {"parent_session_id", "git_branch", "warmup"})) return true;
    if (key != "kind") continue;
    const std::string_view kind = value.get_text();
    if (kind == "task" || is_title_kind(kind) || is_outside_span(kind)) return true;
  }
  return false;
}

void SessionAttributesBuilder::add(const EventRow& row) {
  const auto make_key = [&](bool priority = false) { return SortKey(priority, row.seq, row.ts, row.offset); };
  const bool is_meta = row.event_type == "meta";
  max_ts_ = std::max(max_ts_, row.ts);
  if (row.ts != kNoTime && !row.is_warmup && !(is_meta && is_outside_span(row.kind))) {
    if (first_active_ts_ == kNoTime || row.ts < first_active_ts_) first_active_ts_ = row.ts;
    last_active_ts_ = std::max(last_active_ts_, row.ts);
  }
  project_.update_if_earlier(make_key(!row.agent_id.empty()), row.project);
  if (!row.agent_id.empty()) return;

  git_branch_.update_if_later(make_key(), row.git_branch);
  if (is_request(row))
    first_request_.update_if_earlier(make_key(), truncate_to_characters(row.text, kMaxTitleCharacters));
  // A summary has lower priority than a title, because another session can write it much later.
  if (is_meta && is_title_kind(row.kind))
    title_.update_if_later(make_key(row.kind != "summary"),
                           truncate_to_characters(row.text, kMaxTitleCharacters));
  // A parent declared by the client has priority over inheritance markers. A nested fork has a marker for
  // each ancestor, and the direct parent's is last.
  if (row.has_parent() && parent_.update_if_later(make_key(row.kind != "inherited"), row.parent_session_id))
    is_sub_agent_ = row.is_sidechain;
}

SessionAttributes SessionAttributesBuilder::build() const {
  const bool has_activity = first_active_ts_ != kNoTime;
  return {.project = project_.value,
          .title = std::string(get_non_empty(title_.value, first_request_.value)),
          .git_branch = git_branch_.value,
          .parent_session_id = parent_.value,
          .is_sub_agent = is_sub_agent_,
          .first_ts = has_activity ? first_active_ts_ : max_ts_,
          .last_ts = has_activity ? last_active_ts_ : max_ts_};
}

}  // namespace tl::model
