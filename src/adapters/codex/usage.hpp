#pragma once

#include <optional>

#include "base/json.hpp"
#include "model/usage.hpp"

namespace tl::adapters::codex {

/// Converts a `TokenUsage` object, whose input includes cache reads and writes.
model::Usage parse_usage(json::Value usage);

/// Counts each response of a rollout once. Codex repeats `token_count` events, and newer versions also write
/// a `token_usage_record`. Its running totals are inherited by forks, reset by resumes and reduced by
/// reverts.
class UsageCounter {
 public:
  /// Returns the usage of a `token_usage_record`, which is always counted.
  model::Usage on_usage_record(json::Value usage);
  /// Returns the usage of a `token_count` event, or nullopt if it has none or was already counted.
  std::optional<model::Usage> on_token_count(json::Value info);
  void on_turn_started() { has_unmatched_usage_record_ = false; }

 private:
  std::optional<model::Usage> previous_total_;
  bool has_unmatched_usage_record_ = false;
};

}  // namespace tl::adapters::codex
