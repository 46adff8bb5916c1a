#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/disk.hpp"
#include "base/time.hpp"
#include "storage/layout.hpp"

// The user's decisions about masked secrets, one per line of `resolutions/resolutions.ndjson`:
//
//   {"ts":TIME,"id":SECRET_ID,"status":"rotated"|"harmless"|"open","covers_until":TIME}
//
// The record with the latest `ts` applies to its secret, so logs can be merged in any order.
namespace tl::storage {

struct Resolution {
  Millis time = 0;
  std::string secret_id;
  std::string status;       ///< "rotated", "harmless", or "open" to undo a resolution.
  Millis covers_until = 0;  ///< An occurrence with a later timestamp reopens the secret.

  [[nodiscard]] std::string to_json() const;
};

/// Returns the well-formed records of the lake as NDJSON.
std::string read_resolution_lines(const Layout& layout);

/// Sets the `time` of `resolutions`, and appends them durably. Does not need the writer lease.
void append_resolutions(Disk& disk, const Layout& layout, std::span<Resolution> resolutions);

struct ResolutionImport {
  std::size_t added_count = 0;
  std::vector<std::string> input_errors;  ///< One message per malformed line, which is skipped.
};

/// Appends the records of `source` that `destination` lacks.
ResolutionImport import_resolutions(Disk& disk, const Layout& source, const Layout& destination);

}  // namespace tl::storage
