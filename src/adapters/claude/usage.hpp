#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/key_map.hpp"
#include "model/event.hpp"

namespace tl::adapters::claude {

/// One billed model call. The views point into the record that reported it.
struct BilledRequest {
  std::string key;
  std::string_view model;
  model::Usage usage;
  std::string_view service_tier, speed, inference_geo;

  /// Sets the model, the usage and the pricing extras on `builder`.
  void apply_to(model::EventBuilder builder) const;
};

/// Finds the billed requests in the `assistant` records of one thread. A response is written as one record
/// for each content block, and each record repeats its usage.
class UsageTracker {
 public:
  void on_prompt() { response_.has_later_prompt = true; }
  /// A message from another agent or a notification also starts a turn, unless a tool result shows that a
  /// turn is in progress.
  void on_injected_text() {
    response_.has_later_prompt = response_.has_later_prompt || !response_.has_later_result;
  }
  void on_tool_result() { response_.has_later_result = true; }

  /// Returns the primary request, followed by the requests that the top-level counters omit: advisor calls
  /// and refused attempts. Empty if `record` has no usage. The result is valid until the next call.
  const std::vector<BilledRequest>& parse_requests(json::Value record, std::string_view uuid,
                                                   std::string_view project);

 private:
  struct Response {
    std::string id, request_id, key, first_model;
    std::int64_t tokens_in = 0;
    bool has_later_prompt = false;
    bool has_later_result = false;
    bool has_fallback = false;
    std::vector<std::string> billed_refusal_models;
  };

  std::string resolve_key(json::Value record, std::string_view uuid, std::string_view project,
                          const BilledRequest& request);
  void record_fallbacks(json::Value content);

  Response response_;
  /// Usage keys by record `uuid`, for response ids that may be reused. The client can append an old record
  /// again.
  KeyMap<std::string> record_keys_;
  KeyMap<std::uint32_t> scoped_key_counts_;
  std::vector<BilledRequest> requests_;
};

}  // namespace tl::adapters::claude
