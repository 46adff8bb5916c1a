#include "integrations/tama/commit_record.hpp"

#include "adapters/hooks/hooks.hpp"
#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "storage/partition_file.hpp"

namespace tl::tama {
namespace {

constexpr std::string_view kOutputPrefix = "segment-";

std::string make_cursor_key(std::string_view id) { return tl::format("hooks:{}", id); }

std::string generate_uuid() {
  std::string digits = generate_random_hex(16);
  digits[12] = '4';
  digits[16] = "89ab"[digits[16] % 4];
  for (const std::size_t dash : {20, 16, 12, 8}) digits.insert(dash, "-");
  return digits;
}

std::string finish_record_json(json::Writer& out, const SegmentCommitRecord& commit_record,
                               std::string_view commit_key, const storage::Layout& layout) {
  out.add_field("segmentId", commit_record.id).add_field("sourceSha256", commit_record.source_sha256);
  out.add_field("sourceSize", commit_record.source_size).add_field("eventCount", commit_record.event_count);
  out.add_field("payloadSha256", commit_record.payload_sha256).add_field(commit_key, commit_record.commit_id);
  out.add_key("outputs").begin_array();
  for (const auto& [date, digest] : commit_record.output_digests) {
    out.begin_object()
        .add_field("path", commit_record.get_output_path(layout, date))
        .add_field("sha256", digest)
        .end();
  }
  return out.end().end().take_text();
}

}  // namespace

SegmentCommitRecord SegmentCommitRecord::from_segment(const adapters::HookSegment& segment) {
  return {std::string(segment.get_id()), segment.get_source_sha256(),  segment.size(),
          segment.get_event_count(),     segment.get_payload_sha256(), generate_uuid()};
}

std::optional<SegmentCommitRecord> SegmentCommitRecord::find(const storage::CursorStore& cursors,
                                                             std::string_view id, json::Parser& parser) {
  const auto cursor = cursors.find(make_cursor_key(id));
  if (!cursor || cursor->state != storage::Cursor::State::json_record) return std::nullopt;
  const json::Value record = parser.parse(cursor->metadata->record);
  SegmentCommitRecord commit_record{
      .id = std::string(id),
      .source_sha256 = std::string(record["sourceSha256"].get_text()),
      .source_size = static_cast<std::uint64_t>(record["sourceSize"].get_integer()),
      .event_count = static_cast<std::uint64_t>(record["eventCount"].get_integer()),
      .payload_sha256 = std::string(record["payloadSha256"].get_text()),
      .commit_id = std::string(record["commitId"].get_text())};
  for (const json::Value output : record["outputs"].get_items()) {
    commit_record.output_digests.emplace(storage::get_partition_date(output["path"].get_text()),
                                         output["sha256"].get_text());
  }
  return commit_record;
}

std::optional<SegmentCommitRecord> SegmentCommitRecord::find(const storage::CursorStore& cursors,
                                                             const adapters::HookSegment& segment,
                                                             json::Parser& parser) {
  auto commit_record = find(cursors, segment.get_id(), parser);
  if (commit_record && commit_record->source_sha256 != segment.get_source_sha256()) {
    throw Error(tl::format(
        "conflicting segment {}: a segment with the same id and a different SHA-256 is already committed",
        segment.get_path()));
  }
  return commit_record;
}

bool SegmentCommitRecord::save_to_cursors(storage::CursorStore& cursors,
                                          const storage::Layout& layout) const {
  json::Writer out;
  out.begin_object().add_field("kind", "closed-segment").add_field("protocol", adapters::kSegmentProtocol);
  std::string record = finish_record_json(out.add_field("state", "committed"), *this, "commitId", layout);
  const auto existing_cursor = cursors.find(make_cursor_key(id));
  if (existing_cursor && existing_cursor->metadata && existing_cursor->metadata->record == record)
    return false;
  cursors.set(make_cursor_key(id), storage::Cursor::from_json_record(std::move(record)));
  return true;
}

std::string SegmentCommitRecord::format_acknowledgement(const storage::Layout& layout) const {
  json::Writer out(2);
  return finish_record_json(out.begin_object().add_field("protocol", "hooks-telemetry-ack-v1"), *this,
                            "lakeCommitId", layout) +
         '\n';
}

bool SegmentCommitRecord::has_same_source(json::Value other) const {
  return other["sourceSha256"].get_text() == source_sha256 &&
         other["payloadSha256"].get_text() == payload_sha256 && other["eventCount"].is_number() &&
         other["eventCount"].get_number() == static_cast<double>(event_count);
}

std::string SegmentCommitRecord::get_output_path(const storage::Layout& layout, std::string_view date) const {
  return layout.get_partition_path(adapters::kHooks.runtime, date, concat({kOutputPrefix, id}));
}

std::string get_acknowledgement_path(std::string_view tama_directory, std::string_view segment_id) {
  return join_path(tama_directory, concat({"acked/segment-", segment_id, ".ack.json"}));
}

std::string compute_output_digest(const std::string& path) {
  const storage::PartitionFile file(path);
  return to_hex(sha256(file.read_at(0, file.get_size())));
}

void set_output_digest(storage::CursorStore& cursors, const storage::Layout& layout,
                       std::string_view partition_path, const std::optional<std::string>& digest) {
  if (!is_segment_output(partition_path)) return;
  json::Parser parser;
  auto record =
      SegmentCommitRecord::find(cursors, get_file_stem(partition_path).substr(kOutputPrefix.size()), parser);
  if (!record) return;
  const std::string date(storage::get_partition_date(partition_path));
  if (digest) {
    record->output_digests[date] = *digest;
  } else {
    record->output_digests.erase(date);
  }
  record->save_to_cursors(cursors, layout);
}

bool is_segment_output(std::string_view partition_path) {
  return get_file_stem(partition_path).starts_with(kOutputPrefix);
}

}  // namespace tl::tama
