#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "model/event.hpp"

namespace tl::adapters {

inline constexpr std::string_view kSegmentProtocol = "hooks-telemetry-segment-v1";

/// Returns the ID of a `path` that ends in `segment-ID.jsonl`, or an empty string.
std::string_view parse_segment_id(std::string_view path);
/// Returns the sorted paths in `directory` that match `segment-*.jsonl`, of any file type. Throws `IoError`.
std::vector<std::string> list_segments(const std::string& directory);

/// The segment file is incomplete, for example because it is still being copied.
class IncompleteSegmentError : public Error {
 public:
  using Error::Error;
};

/// A closed Tama segment, fully loaded and validated. docs/hooks.md documents the format.
class HookSegment {
 public:
  static constexpr std::uint64_t kMaxBytes = 64 << 20;

  /// Throws `Error` with `path` and the reason if the segment is invalid.
  HookSegment(std::string path, json::Parser& parser);

  [[nodiscard]] const std::string& get_path() const { return path_; }
  [[nodiscard]] std::string_view get_id() const { return parse_segment_id(path_); }
  [[nodiscard]] std::uint64_t size() const { return bytes_.size(); }
  [[nodiscard]] const std::string& get_source_sha256() const { return source_sha256_; }
  [[nodiscard]] const std::string& get_payload_sha256() const { return payload_sha256_; }
  [[nodiscard]] std::size_t get_event_count() const { return event_locations_.size(); }

  /// An event without a time is counted, but cannot be stored.
  [[nodiscard]] std::optional<Millis> get_event_time(std::size_t sequence) const {
    return event_locations_[sequence].time;
  }
  [[nodiscard]] Key get_event_id(std::size_t sequence) const { return base_id_.derive(sequence); }
  /// Appends the unmasked event at index `sequence` to `batch`.
  void emit_event(std::size_t sequence, json::Parser& parser, model::EventBatch& batch) const;

 private:
  struct EventLocation {
    std::size_t offset;
    std::optional<Millis> time;
  };

  void load_file();
  void validate_header(json::Value line);
  void validate_footer(json::Value line, std::string_view payload);
  void validate_common_fields(json::Value line, std::string_view line_name) const;
  [[nodiscard]] std::string format_error(std::string_view reason) const;
  void require(bool condition, std::string_view reason) const;

  const std::string path_;
  std::string bytes_;
  std::string created_at_;
  std::string source_sha256_, payload_sha256_;
  Key base_id_;
  std::vector<EventLocation> event_locations_;
};

}  // namespace tl::adapters
