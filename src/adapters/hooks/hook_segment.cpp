#include "adapters/hooks/hook_segment.hpp"

#include <sys/stat.h>

#include <cerrno>

#include "adapters/hooks/hooks.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters {
namespace {

// The id is embedded in longer file names, which are limited to 255 bytes.
constexpr std::size_t kMaxSegmentIdBytes = 200;

bool matches_count(json::Value value, std::size_t count) {
  return value.is_number() && value.get_number() == static_cast<double>(count);
}

// Tama writes false, 0 or "" for an absent field.
json::Value normalize_missing_value(json::Value value) {
  const bool is_blank = (value.get_type() == json::Type::boolean && !value.is_true()) ||
                        (value.is_number() && value.get_number() == 0) ||
                        (value.is_string() && value.get_text().empty());
  return is_blank ? json::Value() : value;
}

}  // namespace

std::string_view parse_segment_id(std::string_view path) {
  constexpr std::string_view kPrefix = "segment-";
  return get_file_name(path).starts_with(kPrefix) && path.ends_with(".jsonl")
             ? get_file_stem(path).substr(kPrefix.size())
             : "";
}

std::vector<std::string> list_segments(const std::string& directory) {
  std::vector<std::string> paths;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (!parse_segment_id(entry.name).empty()) paths.push_back(join_path(directory, entry.name));
  }
  return paths;
}

HookSegment::HookSegment(std::string path, json::Parser& parser) : path_(std::move(path)) {
  load_file();
  if (!bytes_.ends_with('\n')) throw IncompleteSegmentError(format_error("missing final newline"));
  require(to_valid_utf8(bytes_) == bytes_, "content is not valid UTF-8");
  std::string_view remaining = bytes_;
  validate_header(parser.parse(take_line(remaining)));
  while (!remaining.empty()) {
    const std::size_t offset = bytes_.size() - remaining.size();
    const json::Value line = parser.parse(take_line(remaining));
    if (remaining.empty() && line["kind"].get_text() == "segment_close") {
      validate_footer(line, std::string_view(bytes_).substr(0, offset));
      return;
    }
    const std::size_t sequence = event_locations_.size();
    if (line["kind"].get_text() != "event" || !line["event"].is_object() ||
        !matches_count(line["sequence"], sequence)) {
      throw Error(
          format_error(tl::format("line {}: expected an event with sequence {}", sequence + 2, sequence)));
    }
    event_locations_.push_back({offset, line["event"]["ts"].get_time()});
  }
  throw IncompleteSegmentError(format_error("last line is not segment_close"));
}

void HookSegment::load_file() {
  struct stat link_status{};
  if (::lstat(path_.c_str(), &link_status) != 0) throw IoError("read", path_, errno);
  require(S_ISREG(link_status.st_mode), "not a regular file");
  require(get_id().size() <= kMaxSegmentIdBytes,
          tl::format("id length {} exceeds the limit of {} bytes", get_id().size(), kMaxSegmentIdBytes));
  const auto size = static_cast<std::uint64_t>(link_status.st_size);
  require(size <= kMaxBytes, tl::format("file size {} exceeds the limit of {} MiB", size, kMaxBytes >> 20));
  const File file(path_);
  bytes_ = file.read_at(0, size);
  for (const FileStatus& status : {file.get_status(), get_file_status(path_).value_or(FileStatus{})}) {
    if (status.inode != link_status.st_ino || status.size != bytes_.size()) {
      throw IncompleteSegmentError(format_error("file was modified during the read"));
    }
  }
}

void HookSegment::validate_common_fields(json::Value line, std::string_view line_name) const {
  require(line["protocol"].get_text() == kSegmentProtocol,
          tl::format("protocol in the {} line is not {}", line_name, kSegmentProtocol));
  require(line["segmentId"].get_text() == get_id(),
          tl::format("segmentId in the {} line does not match the id '{}' in the file name", line_name,
                     get_id()));
}

void HookSegment::validate_header(json::Value line) {
  require(line["kind"].get_text() == "segment_open", "first line is not segment_open");
  validate_common_fields(line, "first");
  require(line["createdAt"].is_number(), "createdAt is not a number");
  require(!line["producerId"].get_text().empty(), "producerId is missing");
  require(!line["invocationId"].get_text().empty(), "invocationId is missing");
  require(line["source"]["producer"].get_text() == "hooks-rotator", "source.producer is not hooks-rotator");
  created_at_ = line["createdAt"].serialize();
}

void HookSegment::validate_footer(json::Value line, std::string_view payload) {
  validate_common_fields(line, "last");
  require(matches_count(line["eventCount"], event_locations_.size()),
          tl::format("eventCount does not match the {} events read", event_locations_.size()));
  payload_sha256_ = to_hex(sha256(payload));
  require(line["payloadSha256"].get_text() == payload_sha256_,
          "payloadSha256 does not match the SHA-256 of the preceding lines");
  source_sha256_ = to_hex(sha256(bytes_));
  // Include the payload digest, because another machine can use the same segment id for different events.
  base_id_ = Key::from_parts({kHooks.runtime, get_id(), payload_sha256_});
}

std::string HookSegment::format_error(std::string_view reason) const {
  return tl::format("invalid segment {}: {}", path_, reason);
}

void HookSegment::require(bool condition, std::string_view reason) const {
  if (!condition) throw Error(format_error(reason));
}

void HookSegment::emit_event(std::size_t sequence, json::Parser& parser, model::EventBatch& batch) const {
  std::string_view remaining = std::string_view(bytes_).substr(event_locations_[sequence].offset);
  const json::Value source = parser.parse(take_line(remaining))["event"];
  const auto get_field = [&](std::string_view field) { return normalize_missing_value(source[field]); };
  batch.events.push_back({.id = get_event_id(sequence),
                          .type = model::Type::hook_decision,
                          .time = get_event_time(sequence).value_or(0),
                          .line = sequence + 2,
                          .session = batch.copy_to_arena(format_identifier(get_field("session_id"))),
                          .project = batch.copy_to_arena(format_identifier(get_field("project")))});
  model::EventBuilder builder(batch);
  builder.set_tool(format_identifier(get_field("id")))
      .set_arguments(get_field(get_field("reason") ? "reason" : "text"));

  const auto add_value = [&](std::string_view key, json::Value value) {
    builder.add_json_extra(key, value.serialize());
  };
  const auto add_boolean = [&](std::string_view key, std::string_view field) {
    builder.add_json_extra(key, source[field].is_true() ? "true" : "false");
  };
  add_value("source_type", get_field("type"));
  add_value("hook_id", get_field("id"));
  add_value("decision", get_field("decision"));
  add_value("code", source["code"]);
  add_boolean("timed_out", "timedOut");
  add_value("infra", source["infra"]);
  add_value("source", get_field("source"));
  add_value("episode_id", get_field("episode_id"));
  add_boolean("adaptive_state_persisted", "adaptiveStatePersisted");
  add_boolean("causal_episode_persisted", "causalEpisodePersisted");
  builder.add_json_extra("segment_created_at", created_at_).add_extra("segment_id", get_id());
  builder.add_extra("sequence", static_cast<std::int64_t>(sequence));
  add_value("payload_ts", source["payloadTs"]);
  add_value("payload", source["payload"]);
  add_value("meta", source["meta"]);
  add_value("label", get_field("label"));
  add_value("repair_kind", get_field("kind"));
  add_value("evidence", get_field("evidence"));
  add_value("event", source["event"]);
}

}  // namespace tl::adapters
