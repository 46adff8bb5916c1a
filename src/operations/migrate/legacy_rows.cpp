#include "operations/migrate/legacy_rows.hpp"

#include <set>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "mask/marker.hpp"

namespace tl::operations {
namespace {

// Returns the JSON for `extra.masked`, or an empty string if `row` has no markers. The stored array lists
// only the markers that `remask` added.
std::string serialize_mask_hits(const model::StoredRow& row) {
  json::Writer out;
  out.begin_array();
  std::set<std::string, std::less<>> fingerprints;
  for (const json::Value hit : row.extra["masked"].get_items()) {
    out.add_value(hit);
    fingerprints.emplace(hit["fingerprint"].get_text());
  }
  const std::string content = concat({row.fields["text"].get_text(), row.extra.serialize()});
  for (std::size_t offset = content.find(mask::kMarkerPrefix); offset != std::string::npos;
       offset = content.find(mask::kMarkerPrefix, offset + 1)) {
    const std::string_view remaining = std::string_view(content).substr(offset);
    const std::size_t size = mask::get_marker_size(remaining);
    if (size == 0) continue;
    const auto parts = split(remaining.substr(0, size - 1), ':');
    if (fingerprints.emplace(parts.back()).second)
      out.begin_object().add_field("class", parts[1]).add_field("fingerprint", parts.back()).end();
  }
  return fingerprints.empty() ? "" : out.end().take_text();
}

}  // namespace

void LegacyRowConverter::convert_row(const model::StoredRow& row, RowPatch& patch) {
  const auto time = row.fields["ts"].get_time();
  const Key content_key = Key::from_parts(
      {"legacy", partition_, row.session, row.fields["event_type"].get_text()}, time.value_or(0));
  const std::string id = content_key.derive(occurrence_counts_[content_key]++).to_hex();
  patch.extra["legacy"] = "true";
  patch.extra["event_id"] = json::quote_string(id);
  if (time) patch.fields["ts"] = json::quote_string(format_iso_time(*time));
  if (const std::string_view call_id = row.extra["tool_use_id"].get_text(); !call_id.empty())
    patch.extra["call_id"] = json::quote_string(call_id);
  if (std::string markers = serialize_mask_hits(row); !markers.empty())
    patch.extra["masked"] = std::move(markers);
  if (!row.fields["tokens_in"] && !row.fields["tokens_out"]) return;
  // Key Droid's cumulative usage by session, so that ingest continues from this total if the source
  // reappears.
  patch.extra["usage_key"] =
      json::quote_string(row.extra["kind"].get_text() == "settings" ? row.session : id);
  if (!row.extra["input_non_cached_tokens"])
    patch.extra["input_non_cached_tokens"] = std::to_string(row.fields["tokens_in"].get_integer());
}

std::string PublishedIdGenerator::generate_id(const model::StoredRow& row) {
  if (!row.is_legacy) return row.id->to_hex();
  const Key key = Key::from_parts({row.runtime, partition_name_, row.session, row.fields["ts"].get_text(),
                                   row.fields["event_type"].get_text()});
  return "old-" + key.derive(occurrence_counts_[key]++).to_hex();
}

}  // namespace tl::operations
