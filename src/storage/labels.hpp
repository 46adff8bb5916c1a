#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "base/time.hpp"
#include "storage/layout.hpp"
#include "storage/record_log.hpp"

namespace tl::storage {

/// A user's annotation of a session. Unlike events, labels are stored unmasked.
struct Label {
  Millis time = 0;
  std::string session, runtime, aspect, value;
  std::optional<std::string> note;
  std::string source;

  /// Trims the text arguments and lowercases `aspect`. Throws `Error` if `aspect` or `value` is blank, or
  /// `source` is invalid.
  static Label create(std::string_view aspect, std::string_view value, std::string_view note,
                      std::string_view source);
  static std::string normalize_aspect(std::string_view aspect);

  [[nodiscard]] std::string to_json(int indent = 0) const;
};

RecordLog get_label_log(const Layout& layout);

/// Sets `label.time`, and appends the label durably. Does not need the writer lease.
void append_label(Disk& disk, const Layout& layout, Label& label);
/// Like `append_label`, for complete NDJSON `lines` that already have timestamps.
void append_label_lines(Disk& disk, const Layout& layout, const std::string& lines);

/// Acquires the lock on the label files. Throws `BusyError` after 30 s.
FileLock lock_labels(const Layout& layout);

}  // namespace tl::storage
