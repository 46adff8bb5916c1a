#include "adapters/pi/usage.hpp"

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::pi {
namespace {

bool is_saved_session(json::Value details, std::string_view sessions_directory) {
  for (const auto [key, value] : details.get_members()) {
    const std::string_view path = value.get_text();
    if (key.contains("ession") && path.ends_with(".jsonl") && is_below(path, sessions_directory) &&
        exists(std::string(path))) {
      return true;
    }
  }
  return false;
}

}  // namespace

Usage parse_usage(json::Value usage) {
  if (!usage) return {};
  const json::Value orchestration = usage["orchestration"];
  return {.input = parse_token_count(usage["input"]) + parse_token_count(orchestration["input"]),
          .cache_creation = parse_token_count(usage["cacheWrite"]),
          .cache_read = parse_token_count(usage["cacheRead"]) + parse_token_count(orchestration["cacheRead"]),
          .output = parse_token_count(usage["output"]) + parse_token_count(orchestration["output"]),
          .cache_creation_1h =
              parse_token_count(usage["cacheWrite1h"]) + parse_token_count(usage["cttl"]["ephemeral1h"]),
          .reasoning = parse_token_count(usage["reasoning"]) + parse_token_count(usage["reasoningTokens"]),
          .web_searches = parse_token_count(usage["server"]["webSearch"])};
}

void ServiceTierTracker::apply_change(json::Value setting) {
  requested_tiers_.clear();
  for (const auto [provider, tier] : setting.get_members())
    requested_tiers_.emplace(provider, tier.get_text());
  // Older versions have one string for all providers.
  const std::string_view tier = setting.get_text();
  if (is_one_of(tier, {"priority", "claude-only"})) requested_tiers_["anthropic"] = "priority";
  if (tier == "priority") requested_tiers_["google"] = tier;
  if (!tier.empty() && tier != "claude-only")
    requested_tiers_["openai"] = tier == "openai-only" ? "priority" : tier;
}

void ServiceTierTracker::set_pricing(json::Value message, RecordEmitter& record_emitter) const {
  std::string_view tier = message["serviceTier"].get_text();
  if (tier.empty() && requested_tiers_.empty()) return;
  const std::string_view provider = message["provider"].get_text();
  if (tier.empty()) {
    // Only first-party providers, such as `openai-codex` and `google-vertex`, are known to honor the
    // requested tier.
    const auto requested_tier = requested_tiers_.find(provider.substr(0, provider.find('-')));
    if (requested_tier == requested_tiers_.end()) return;
    tier = requested_tier->second;
    for (const json::Value feature : message["disabledFeatures"].get_items()) {
      if (feature.get_text() == tier) return;
    }
  }
  if (is_one_of(tier, {"auto", "default"})) return;
  // For Anthropic's models omp sends `priority` as fast mode, and no other tier.
  if (provider != "anthropic" && !message["model"].get_text().contains("claude")) {
    record_emitter.set_pricing(tier, "");
  } else if (tier == "priority") {
    record_emitter.set_pricing("", "fast");
  }
}

bool contains_saved_session(json::Value details, std::string_view sessions_directory) {
  const json::Value results = details["results"];
  for (const json::Value result : results.get_items()) {
    if (!is_saved_session(result, sessions_directory)) return false;
  }
  return results.size() > 0 || is_saved_session(details, sessions_directory);
}

}  // namespace tl::adapters::pi
