#pragma once

#include <map>
#include <string>
#include <string_view>

#include "adapters/common/record_emitter.hpp"

namespace tl::adapters::pi {

Usage parse_usage(json::Value usage);

/// Determines the service tier of omp's responses.
class ServiceTierTracker {
 public:
  /// `setting` is the `serviceTier` of a `service_tier_change`.
  void apply_change(json::Value setting);
  /// Sets the pricing of `record_emitter` from the tier in `message` or, if it has none, the requested tier.
  void set_pricing(json::Value message, RecordEmitter& record_emitter) const;

 private:
  std::map<std::string, std::string, std::less<>> requested_tiers_;  // By provider.
};

/// Whether the `details` of a tool result refer to an existing session file below `sessions_directory`. The
/// tool's usage is then counted from that file. Throws `IoError`.
bool contains_saved_session(json::Value details, std::string_view sessions_directory);

}  // namespace tl::adapters::pi
