#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "render/transcript/run.hpp"

namespace tl::transcript {

/// One step of a canonical transcript. Equal behaviour produces equal entries.
struct TranscriptEntry {
  std::vector<JsonField> fields;

  /// Returns the JSON value of the field `name`, or "" if it is absent.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
  /// Sorts `fields` into serialization order.
  void sort_fields();
  void append_json(std::string& out) const;

  friend bool operator==(const TranscriptEntry&, const TranscriptEntry&) = default;
};

/// Serialized as JSON Lines: a header, one line per entry, and an end record that makes truncation
/// detectable.
struct Transcript {
  static constexpr std::string_view kFormat = "transcript-lake/transcript";
  static constexpr std::string_view kEndRecordType = "end";

  int rule_version = 0;
  bool is_public = false;
  int public_rule_version = 0;  ///< Meaningful only if `is_public`.
  std::vector<TranscriptEntry> entries;

  [[nodiscard]] std::string to_json_lines() const;
  /// Returns the hexadecimal SHA-256 of `to_json_lines()`.
  [[nodiscard]] std::string compute_digest() const;
};

/// `run` must be a result of `load_run`, to which at most `make_public` was applied.
Transcript make_transcript(AgentRun run);

/// Converts a non-incidental `step` to an entry, without normalizing its text.
TranscriptEntry make_entry(const Step& step);

/// Reads a saved transcript from the file or pipe `path`, or from stdin if `path` is "-". Throws `Error` if
/// the input is corrupt or is not a transcript.
Transcript read_transcript(const std::string& path);

}  // namespace tl::transcript
