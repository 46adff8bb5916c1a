#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"

namespace tl::operations {

/// A category of `verify` result: either an inconsistency, or an expected deviation that is reported as a
/// note.
struct FindingKind {
  std::string_view name;
  std::string_view description;
  std::string_view counted_noun;  ///< If not empty, `description` is prefixed with the count and this noun.

  friend auto operator<=>(const FindingKind&, const FindingKind&) = default;
};

/// The results of `verify`. `add_difference` and `add_note` are thread-safe.
class VerificationFindings {
 public:
  static constexpr std::size_t kMaxListedIds = 20;

  struct Difference {
    std::uint64_t count = 0;
    std::vector<std::string> event_ids;
  };

  /// `subject` identifies the affected file or session.
  void add_difference(FindingKind kind, std::string_view subject, std::optional<Key> event_id = {}) {
    const std::scoped_lock lock(mutex_);
    Difference& difference = differences[{kind, std::string(subject)}];
    if (++difference.count <= kMaxListedIds && event_id) difference.event_ids.push_back(event_id->to_hex());
  }

  void add_note(FindingKind kind, std::uint64_t count = 1) {
    const std::scoped_lock lock(mutex_);
    if (count > 0) notes[kind] += count;
  }

  std::map<std::pair<FindingKind, std::string>, Difference> differences;
  std::map<FindingKind, std::uint64_t> notes;
  std::uint64_t source_count = 0;
  std::uint64_t event_count = 0;

 private:
  std::mutex mutex_;
};

}  // namespace tl::operations
