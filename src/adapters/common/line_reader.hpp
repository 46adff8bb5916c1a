#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "adapters/adapter.hpp"

namespace tl::adapters {

/// Longer lines are skipped and counted in `ParseProblems::oversized_count`.
inline constexpr std::uint64_t kMaxLineBytes = 256 << 20;

/// Converts the records of one file to events, in order.
class RecordParser {
 public:
  virtual ~RecordParser() = default;
  /// `record` is a JSON object. Must accept any content; throws `Error` only for an unreadable companion
  /// file.
  virtual void on_record(json::Value record, Emitter& out) = 0;

  /// Called before each pass to read companion files. Returning false postpones the pass, which is allowed
  /// only if `can_wait` is true.
  virtual bool prepare_pass(bool /*can_wait*/, Emitter& /*out*/) { return true; }
  /// Whether any records are deferred until a later record arrives.
  [[nodiscard]] virtual bool has_deferred_records() const { return false; }
  /// Emits the deferred records. Called when no further record is expected.
  virtual void flush_deferred_records(Emitter& /*out*/) {}
};

/// Returns a reader for a plain or compressed JSON Lines file. The reader detects rewrites.
std::unique_ptr<SourceReader> make_line_reader(std::string path, std::unique_ptr<RecordParser> parser);

}  // namespace tl::adapters
