#include "operations/migrate/source_content_index.hpp"

#include "base/text.hpp"
#include "mask/marker.hpp"
#include "operations/replay.hpp"

namespace tl::operations {
namespace {

// Each `hash_*` function derives a key that is equal for a source event and its stored row.

Key hash_position(std::string_view session, std::uint64_t line, Millis time) {
  return Key::from_parts({"position", session}, line).derive(time);
}

// Hashes the prefix and suffix separately: wrapper removal, masking and truncation rarely change both.
std::array<Key, 2> hash_prefix_and_suffix(Key position, std::string_view text) {
  constexpr std::size_t kAffixBytes = 16;
  text = trim(text);
  const std::size_t size = std::min(text.size(), kAffixBytes);
  return {position.derive(hash64(text.substr(0, size))),
          position.derive(hash64(text.substr(text.size() - size), 1))};
}

Key hash_record_time(Millis time) { return Key::from_parts({"time"}, time); }
Key hash_typed_time(std::string_view type, Millis time) { return Key::from_parts({"type", type}, time); }
Key hash_running_total(std::string_view session) { return Key::from_parts({"total", session}); }
Key hash_decision(std::string_view session, std::string_view hook, Millis time) {
  return Key::from_parts({"decision", session, hook}, time);
}

std::size_t count_unmasked_bytes(std::string_view text) {
  std::size_t count = text.size();
  for (std::size_t offset = text.find(mask::kMarkerPrefix); offset != std::string_view::npos;
       offset = text.find(mask::kMarkerPrefix, offset + 1)) {
    count -= mask::get_marker_size(text.substr(offset));
  }
  return count;
}

}  // namespace

SourceContentIndex::SourceContentIndex(const Settings& settings,
                                       const std::set<std::string, std::less<>>& retained_sessions)
    : ignore_filter_(settings), retained_sessions_(retained_sessions) {}

void SourceContentIndex::add_source(const adapters::Source& source, bool is_truncated,
                                    adapters::ReaderWorkspace& workspace) {
  std::vector<Millis> record_times;
  const auto add_batch = [&](const model::EventBatch& batch) {
    for (const model::Event& event : batch.events) add_event(event);
    for (const Millis time : record_times) ++key_counts_[hash_record_time(time)];
    record_times.clear();
    return true;
  };
  replay_source(source, workspace, add_batch, &record_times);
  has_source_ = true;
  has_truncated_source_ = has_truncated_source_ || is_truncated;
}

void SourceContentIndex::add_event(const model::Event& event) {
  if (event.type == model::Type::hook_decision) {
    if (ignore_filter_.find_project_rule(event.project, {})) return;
    ++key_counts_[hash_decision(event.session, event.tool, event.time)];
  }
  IndexedSourceEvent& indexed_event = events_[event.id];
  indexed_event = {event.type, std::max<std::uint32_t>(indexed_event.text_size,
                                                       std::min(event.text.size(), mask::kMaxTextBytes))};
  const Key position = hash_position(event.session, event.line, event.time);
  ++key_counts_[position];
  for (const Key text_end_key : hash_prefix_and_suffix(position, event.text)) ++key_counts_[text_end_key];
  ++key_counts_[hash_record_time(event.time)];
  ++key_counts_[hash_typed_time(model::get_type_name(event.type), event.time)];
  if (!event.usage_key.empty() && event.usage_key == event.session)
    ++key_counts_[hash_running_total(event.session)];
}

bool SourceContentIndex::is_row_superseded(const model::StoredRow& row) {
  if (!has_source_ || retained_sessions_.contains(row.session)) return false;
  if (row.is_legacy) return is_legacy_row_superseded(row);
  // Retain cumulative usage rows. The source has only the latest total, while the rows record the time and
  // model of each increase.
  if (row.extra["usage_key"].get_text() == row.session && has_key(hash_running_total(row.session)))
    return false;

  const std::string_view type = row.fields["event_type"].get_text();
  const std::string_view text = row.fields["text"].get_text();
  if (const IndexedSourceEvent* const event = events_.find(*row.id)) {
    // Retain a row masked by a user rule: the rule may have been removed, and the source is unmasked.
    for (const json::Value hit : row.extra["masked"].get_items()) {
      if (hit["kind"].get_text().starts_with("user-")) return false;
    }
    // Clients replace old tool output with a short placeholder.
    const bool is_pruned = model::get_type_name(event->type) == type && !is_one_of(type, {"user", "meta"}) &&
                           event->text_size < count_unmasked_bytes(text) * 3 / 4;
    return !is_pruned;
  }
  if (type == "hook_decision") return false;
  // The current adapter may derive a different id for the same record, so match by position and text.
  const Key position = hash_position(row.session, row.extra["source_line"].get_integer(),
                                     row.fields["ts"].get_time().value_or(0));
  return type == "meta" ? has_key(position)
                        : std::ranges::any_of(hash_prefix_and_suffix(position, text),
                                              [&](Key text_end_key) { return has_key(text_end_key); });
}

// Format 0 rows have no ids or line numbers and split records differently, so match by timestamp.
bool SourceContentIndex::is_legacy_row_superseded(const model::StoredRow& row) {
  const std::string_view type = row.fields["event_type"].get_text();
  const auto time = row.fields["ts"].get_time();
  if (!time) return !has_truncated_source_;
  if (type == "hook_decision")
    return has_key(hash_decision(row.session, row.fields["tool_name"].get_text(), *time));
  if (row.extra["kind"].get_text() == "settings") return has_key(hash_running_total(row.session));
  if (!has_key(hash_record_time(*time))) return false;
  // The source may have been truncated between two records with the same timestamp.
  const Key typed_time_key = hash_typed_time(type, *time);
  return !has_truncated_source_ || type == "meta" || !has_key(typed_time_key) ||
         key_counts_[typed_time_key]-- > 0;
}

}  // namespace tl::operations
