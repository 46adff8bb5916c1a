#include "adapters/codex/usage.hpp"

#include <algorithm>
#include <utility>

namespace tl::adapters::codex {

model::Usage parse_usage(json::Value usage) {
  const std::int64_t input = std::max<std::int64_t>(usage["input_tokens"].get_integer(), 0);
  const std::int64_t cache_read =
      std::clamp<std::int64_t>(usage["cached_input_tokens"].get_integer(), 0, input);
  const std::int64_t cache_write =
      std::clamp<std::int64_t>(usage["cache_write_input_tokens"].get_integer(), 0, input - cache_read);
  return {.input = input - cache_read - cache_write,
          .cache_creation = cache_write,
          .cache_read = cache_read,
          .output = usage["output_tokens"].get_integer(),
          .reasoning = usage["reasoning_output_tokens"].get_integer()};
}

model::Usage UsageCounter::on_usage_record(json::Value usage) {
  has_unmatched_usage_record_ = true;
  return parse_usage(usage);
}

std::optional<model::Usage> UsageCounter::on_token_count(json::Value info) {
  const json::Value reported_total = info["total_token_usage"];
  const auto total = reported_total ? std::optional(parse_usage(reported_total)) : std::nullopt;
  const bool is_duplicate = std::exchange(previous_total_, total) == total && total;
  if (!info || is_duplicate || std::exchange(has_unmatched_usage_record_, false)) return std::nullopt;
  return parse_usage(info["last_token_usage"]);
}

}  // namespace tl::adapters::codex
