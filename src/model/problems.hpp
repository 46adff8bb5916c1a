#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tl::model {

/// The records skipped while reading a source. `doctor` reports them to reveal changes in a client's format.
struct ParseProblems {
  std::uint64_t malformed_count = 0;
  std::uint64_t oversized_count = 0;
  std::map<std::string, std::uint64_t, std::less<>> unknown_type_counts;  ///< By record type.
  std::string error;  ///< The error that stopped the read, or empty.

  friend bool operator==(const ParseProblems&, const ParseProblems&) = default;
};

}  // namespace tl::model
