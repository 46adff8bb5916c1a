#include "storage/catalog_rows.hpp"

#include "base/text.hpp"
#include "mask/known/lake_secrets.hpp"
#include "model/event.hpp"
#include "model/hit_list.hpp"

namespace tl::storage {
namespace {

EventSummary summarize_row(const model::StoredRow& row) {
  EventSummary summary{.type = row.fields["event_type"].get_text(),
                       .agent = row.agent,
                       .project = row.fields["project"].get_text(),
                       .time = row.fields["ts"].get_time().value_or(0),
                       .original_runtime = row.usage_runtime};
  for (const auto [key, value] : row.extra.get_members()) {
    if (key == "kind") summary.kind = value.get_text();
    if (key == "prompts") summary.inherited_prompt_count = value.get_integer();
    if (key == "original_session_id") summary.original_session = value.get_text();
  }
  if (model::is_renamable_title(summary.kind)) {
    summary.title = row.fields["text"].get_text();
    summary.has_repeated_secret = model::has_repeated_secret(row.extra);
  }
  return summary;
}

}  // namespace

void record_row(const model::StoredRow& row, Catalog& catalog) {
  if (!row.id) return;  // The migration gives it one.
  const std::int64_t output_tokens = row.fields["tokens_out"].get_integer();
  if (const std::string_view key = row.extra["usage_key"].get_text(); !key.empty()) {
    catalog.add_usage(compute_usage_key(row.usage_runtime, key), model::read_usage(row.extra, output_tokens));
  }
  const ThreadKey key = compute_thread_key(row.runtime, row.session, row.agent);
  ThreadRecord thread =
      catalog.find_thread(key).value_or(ThreadRecord::create(row.runtime, row.session, row.agent));
  if (row.seq) catalog.mark_seq_used(key, thread, *row.seq);
  catalog.record_event(thread, summarize_row(row));
  catalog.set_thread(key, thread);
  catalog.events.put(*row.id, {key, row.seq.value_or(EventLocation::kNoSeq)});
}

void record_secrets(const model::StoredRow& row, std::string_view partition_name, Catalog& catalog) {
  if (const std::string_view parent = row.extra["parent_session_id"].get_text(); !parent.empty()) {
    const std::string_view parent_runtime =
        get_non_empty(row.extra["parent_runtime"].get_text(), row.runtime);
    catalog.session_parents.put(
        {compute_session_key(row.runtime, row.session), compute_session_key(parent_runtime, parent)}, 0);
  }
  for (const json::Value stored_hit : row.extra["masked"].get_items()) {
    const mask::MaskHit hit = model::parse_hit(stored_hit);
    if (hit.scope == mask::Scope::session && row.is_conversation()) {
      catalog.secret_sources.put({compute_session_key(row.runtime, row.session), hash64(partition_name)},
                                 SecretSourceRecord::create(row.runtime, row.session));
    }
    const std::uint64_t id = mask::LakeSecrets::make_id(hit.get_fingerprint(), hit.length);
    if (hit.scope == mask::Scope::lake && id != 0 && !catalog.lake_secrets.get(Catalog::expand_to_key(id)))
      catalog.lake_secrets.put(Catalog::expand_to_key(id), {.has_symbols = hit.has_symbols ? 1U : 0U});
  }
}

}  // namespace tl::storage
