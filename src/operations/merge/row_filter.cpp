#include "operations/merge/row_filter.hpp"

#include "ingest/field_masker.hpp"

namespace tl::operations {
namespace {

struct MergeRowPatch {
  std::optional<std::uint64_t> seq;
  std::optional<model::Usage> usage;
  std::int64_t prompt_tokens = 0;
  /// If set, the row becomes a usage-only `meta` row with this event id.
  std::optional<Key> usage_row_id;
};

bool is_usage_field(std::string_view key) {
  return is_one_of(key, {"usage_key", "prompt_tokens"}) ||
         std::ranges::contains(model::kExtraUsageFields, key, &model::UsageField::key);
}

void write_patched_extra(json::Writer& out, const model::StoredRow& row, const MergeRowPatch& patch) {
  out.begin_object();
  if (patch.usage_row_id) out.add_field("kind", "usage");
  for (const auto [key, value] : row.extra.get_members()) {
    if (key == "usage_key" && patch.usage) {
      out.add_field(key, value);
      for (const model::UsageField& counter : model::kExtraUsageFields) {
        const std::int64_t count = (*patch.usage).*counter.member;
        if (counter.is_stored_when_zero || count != 0) out.add_field(counter.key, count);
      }
      if (patch.prompt_tokens != 0) out.add_field("prompt_tokens", patch.prompt_tokens);
    } else if (key == "seq") {
      out.add_field(key, patch.seq);
    } else if (key == "event_id") {
      out.add_field(key, patch.usage_row_id.value_or(*row.id).to_hex());
    } else if (patch.usage_row_id ? is_one_of(key, {"sidechain", "agent_id", "source_line"}) ||
                                        std::ranges::contains(model::kPricingKeys, key)
                                  : !is_usage_field(key)) {
      out.add_field(key, value);
    }
  }
  out.end();
}

std::string apply_merge_patch(const model::StoredRow& row, const MergeRowPatch& patch) {
  json::Writer out;
  out.begin_object();
  for (const auto [key, value] : row.fields.get_members()) {
    out.add_key(key);
    if (key == "extra") {
      write_patched_extra(out, row, patch);
    } else if (key == "tokens_in" || key == "tokens_out") {
      out.add_value(patch.usage.transform([&](const model::Usage& usage) {
        return key == "tokens_in" ? usage.get_tokens_in() : usage.output;
      }));
    } else if (patch.usage_row_id && is_one_of(key, {"event_type", "text", "tool_name"})) {
      key == "tool_name" ? out.add_null() : out.add_value(key == "text" ? "" : "meta");
    } else {
      out.add_value(value);
    }
  }
  return out.end().take_text();
}

}  // namespace

bool MergeFilter::register_event_id(Key id) {
  return !catalog_.events.get(id) && !std::exchange(added_ids_[id], true);
}

MergeFilter::UsageTotals& MergeFilter::get_usage_totals(std::string_view runtime, std::string_view key) {
  const Key stored_key = storage::compute_usage_key(
      runtime, ingest::hash_sensitive_usage_key(key, usage_key_masker_).value_or(std::string(key)));
  UsageTotals& totals = usage_totals_[stored_key];
  if (!std::exchange(totals.is_loaded, true))
    totals.destination_usage = catalog_.usage.get(stored_key).value_or(model::Usage{});
  return totals;
}

std::optional<std::string> MergeFilter::filter_adopted_record(json::Value record, Key id) {
  const bool is_added = register_event_id(id);
  if (const std::string_view key = record["usage_key"].get_text(); !key.empty()) {
    const model::Usage usage = model::read_usage(record, record["tokens_out"].get_integer());
    UsageTotals& totals = get_usage_totals(record["runtime"].get_text(), key);
    totals.source_usage += usage;
    if (is_added) totals.destination_usage += usage;
  }
  return is_added ? std::optional(masker_.mask_record(record).value_or(record.serialize())) : std::nullopt;
}

// An event has the same `seq` in every lake, unless the lakes began ingesting its thread at different events.
// In that case, shift the source's numbers past the destination's.
std::optional<std::uint64_t> MergeFilter::compute_destination_seq(const model::StoredRow& row) {
  if (!row.seq) return std::nullopt;
  const storage::ThreadKey key = storage::compute_thread_key(row.runtime, row.session, row.agent);
  const auto [shift, is_first] = seq_shifts_.try_emplace(key, 0);
  if (const auto thread = is_first ? catalog_.find_thread(key) : std::nullopt;
      thread && *row.seq < thread->next_seq)
    shift->second = thread->end_seq - *row.seq;
  return *row.seq + shift->second;
}

std::optional<std::string> MergeFilter::filter_row(const model::StoredRow& source_row,
                                                   std::string_view line) {
  const std::string_view key = source_row.id ? source_row.extra["usage_key"].get_text() : source_row.session;
  const std::int64_t output_tokens = source_row.fields["tokens_out"].get_integer();
  const model::Usage usage =
      source_row.id
          ? model::read_usage(source_row.extra, output_tokens)
          : model::Usage{.input = source_row.fields["tokens_in"].get_integer(), .output = output_tokens};
  UsageTotals* const totals =
      key.empty() || usage == model::Usage{} ? nullptr : &get_usage_totals(source_row.usage_runtime, key);
  const bool is_known = source_row.id && !register_event_id(*source_row.id);
  // Count the usage of a row only once, even if the source lake contains duplicates of it.
  const bool is_source_duplicate = is_known && added_ids_.find(*source_row.id) != nullptr;
  if (totals != nullptr && !is_source_duplicate) totals->source_usage += usage;
  const bool has_additional_usage =
      totals != nullptr && totals->source_usage.is_newer_than(totals->destination_usage);
  if (is_known) ++result_.existing_event_count;
  if (is_known && !has_additional_usage) return std::nullopt;

  std::optional<std::string> masked_line = masker_.mask_row(source_row.fields);
  const model::StoredRow row = masked_line ? *model::StoredRow::parse(parser_, *masked_line) : source_row;
  if (!is_known && duplicate_matcher_.consume_match(row)) {
    ++result_.existing_event_count;
    return std::nullopt;
  }
  ++result_.added_event_count;
  result_.remasked_event_count += masked_line ? 1 : 0;

  MergeRowPatch patch{.seq = is_known ? row.seq : compute_destination_seq(row)};
  if (totals != nullptr && !row.id) totals->destination_usage += usage;
  if (has_additional_usage && row.id) {
    const model::Usage& total = totals->source_usage;
    patch.usage = model::Usage(total) -= totals->destination_usage;
    patch.prompt_tokens = totals->destination_usage.get_tokens_in() != 0 ? total.get_tokens_in() : 0;
    if (is_known) patch.usage_row_id = row.id->derive(total.output).derive(total.get_tokens_in());
    totals->destination_usage = total;
  }
  const bool is_usage_unchanged = totals == nullptr || patch.usage == usage;
  if (row.id && (is_known || !is_usage_unchanged || patch.seq != row.seq))
    return apply_merge_patch(row, patch);
  return masked_line ? *std::move(masked_line) : to_valid_utf8(line);
}

}  // namespace tl::operations
