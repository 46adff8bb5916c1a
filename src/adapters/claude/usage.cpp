#include "adapters/claude/usage.hpp"

#include <utility>

#include "adapters/common/content.hpp"
#include "base/text.hpp"

namespace tl::adapters::claude {
namespace {

model::Usage parse_counters(json::Value usage) {
  return {.input = usage["input_tokens"].get_integer(),
          .cache_creation = usage["cache_creation_input_tokens"].get_integer(),
          .cache_read = usage["cache_read_input_tokens"].get_integer(),
          .output = usage["output_tokens"].get_integer(),
          .cache_creation_1h = usage["cache_creation"]["ephemeral_1h_input_tokens"].get_integer(),
          .reasoning = usage["output_tokens_details"]["thinking_tokens"].get_integer(),
          .web_searches = usage["server_tool_use"]["web_search_requests"].get_integer()};
}

// Returns the model that responded after another model refused, or an empty string.
std::string_view find_fallback_model(json::Value iterations, std::string_view default_model) {
  std::string_view model;
  for (const json::Value iteration : iterations.get_items()) {
    if (iteration["type"].get_text() == "fallback_message")
      model = get_non_empty(iteration["model"].get_text(), default_model);
  }
  return model;
}

bool is_attempt(json::Value iteration) {
  return is_one_of(iteration["type"].get_text(), {"message", "fallback_message"});
}

bool is_declined_attempt(json::Value iteration, std::string_view fallback_model) {
  return !fallback_model.empty() && is_attempt(iteration) &&
         !is_one_of(iteration["model"].get_text(), {"", fallback_model});
}

// The top-level counters can be zero, and their `cache_creation` breakdown covers only the first iteration.
model::Usage parse_response_counters(json::Value usage, std::string_view fallback_model) {
  model::Usage counters = parse_counters(usage);
  const json::Value iterations = usage["iterations"];
  const bool is_zeroed = counters.get_tokens_in() == 0 && counters.output == 0;
  if (!is_zeroed && iterations.size() < 2) return counters;
  model::Usage sum;
  bool has_cache_split = false;
  for (const json::Value iteration : iterations.get_items()) {
    if (!is_attempt(iteration) || is_declined_attempt(iteration, fallback_model)) continue;
    sum += parse_counters(iteration);
    has_cache_split = has_cache_split || iteration["cache_creation"].is_object();
  }
  if (has_cache_split) counters.cache_creation_1h = sum.cache_creation_1h;
  if (is_zeroed) {
    counters.input = sum.input;
    counters.cache_creation = sum.cache_creation;
    counters.cache_read = sum.cache_read;
    counters.output = sum.output;
  }
  return counters;
}

}  // namespace

void BilledRequest::apply_to(model::EventBuilder builder) const {
  builder.set_model(model).set_usage(key, usage);
  if (service_tier != "standard") builder.add_extra("service_tier", service_tier);
  if (speed != "standard") builder.add_extra("speed", speed);
  if (!is_one_of(inference_geo, {"global", "not_available"}))
    builder.add_extra("inference_geo", inference_geo);
}

// Returns the usage key for `record`. Some gateways reuse a response id, so a new response is also detected
// by an intervening prompt, or by a changed input count after a tool result.
std::string UsageTracker::resolve_key(json::Value record, std::string_view uuid, std::string_view project,
                                      const BilledRequest& request) {
  const std::string_view id = record["message"]["id"].get_text();
  if (id.empty()) return {};
  const std::string_view request_id = record["requestId"].get_text();
  const bool is_unique = is_unique_response_id(id);
  const bool has_same_id = id == response_.id;
  const bool has_same_request = has_same_id && !request_id.empty() && request_id == response_.request_id;
  const bool may_be_reused =
      !uuid.empty() && (!is_unique || request_id.empty() || (has_same_id && !has_same_request));
  if (const std::string* key = may_be_reused ? record_keys_.find(Key::from_parts({uuid})) : nullptr)
    return *key;

  const std::int64_t tokens_in = request.usage.get_tokens_in();
  const bool has_new_input = response_.has_later_result && response_.tokens_in != 0 &&
                             response_.tokens_in != tokens_in && request.model == response_.first_model;
  if (!has_same_id || (may_be_reused && !has_same_request && (response_.has_later_prompt || has_new_input))) {
    response_.key = id;
    if (may_be_reused && (has_same_id || !is_unique)) {
      response_.key =
          make_scoped_usage_key(id, project, record["timestamp"].get_time().value_or(0), tokens_in);
      if (const std::uint32_t count = scoped_key_counts_[Key::from_parts({response_.key})]++; count > 0)
        response_.key = concat({response_.key, "/", std::to_string(count)});
    }
    response_.id = id;
    response_.request_id = request_id;
    response_.first_model = request.model;
    response_.has_fallback = false;
    response_.billed_refusal_models.clear();
  }
  response_.tokens_in = tokens_in;
  response_.has_later_prompt = response_.has_later_result = false;
  if (may_be_reused) record_keys_[Key::from_parts({uuid})] = response_.key;
  return response_.key;
}

// A refusal before any output is billed only in these categories.
void UsageTracker::record_fallbacks(json::Value content) {
  for (const json::Value block : content.get_items()) {
    if (block["type"].get_text() != "fallback") continue;
    response_.has_fallback = true;
    if (is_one_of(block["trigger"]["category"].get_text(), {"bio", "frontier_llm", "reasoning_extraction"}))
      response_.billed_refusal_models.emplace_back(block["from"]["model"].get_text());
  }
}

const std::vector<BilledRequest>& UsageTracker::parse_requests(json::Value record, std::string_view uuid,
                                                               std::string_view project) {
  requests_.clear();
  const json::Value message = record["message"];
  const json::Value usage = message["usage"];
  if (!usage.is_object()) return requests_;
  const json::Value iterations = usage["iterations"];
  const std::string_view fallback_model = find_fallback_model(iterations, message["model"].get_text());
  BilledRequest primary_request{.model = get_non_empty(fallback_model, message["model"].get_text()),
                                .usage = parse_response_counters(usage, fallback_model),
                                .service_tier = usage["service_tier"].get_text(),
                                .speed = usage["speed"].get_text(),
                                .inference_geo = usage["inference_geo"].get_text()};
  const std::string key = resolve_key(record, uuid, project, primary_request);
  record_fallbacks(message["content"]);
  // Records written before a mid-stream fallback already reported the refusing model's input under `key`.
  bool is_key_taken = !key.empty() && key == response_.key &&
                      primary_request.model != response_.first_model &&
                      (response_.has_fallback || !fallback_model.empty());
  primary_request.key = is_key_taken ? concat({key, "/", primary_request.model}) : key;
  requests_.push_back(std::move(primary_request));

  int advisor_count = 0;
  int attempt_count = 0;
  for (const json::Value iteration : iterations.get_items()) {
    const bool is_advisor = iteration["type"].get_text() == "advisor_message";
    if (!is_advisor && !is_declined_attempt(iteration, fallback_model)) continue;
    BilledRequest request = requests_.front();
    request.model = iteration["model"].get_text();
    request.usage = parse_counters(iteration);
    request.speed = get_non_empty(iteration["speed"].get_text(), is_advisor ? "" : request.speed);
    request.key = concat({get_non_empty(key, uuid), is_advisor ? "/advisor/" : "/attempt/"});
    append_integer(request.key, is_advisor ? advisor_count++ : attempt_count++);
    if (!is_advisor) {
      if (request.usage.output == 0 && !std::ranges::contains(response_.billed_refusal_models, request.model))
        continue;
      if (request.model == response_.first_model && std::exchange(is_key_taken, false)) request.key = key;
    }
    requests_.push_back(std::move(request));
  }
  return requests_;
}

}  // namespace tl::adapters::claude
