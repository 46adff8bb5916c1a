#include "config/pricing/genai_prices.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "config/pricing/genai_schedule.hpp"

namespace tl::pricing {
namespace {

// If two providers list the same model name, the earlier one takes precedence. Google also hosts other
// vendors' models. A provider that is neither listed here nor excluded has the lowest precedence.
constexpr std::array<std::string_view, 12> kVendorPrecedence{"anthropic", "openai", "moonshotai", "deepseek",
                                                             "x-ai",      "zai",    "minimax",    "mistral",
                                                             "meta",      "google", "zhipuai",    "cursor"};

// Hosting providers are excluded because a transcript does not record which host served a request. Providers
// without models for coding agents are excluded to keep the table small.
bool is_excluded_provider(std::string_view id) {
  return id.starts_with("huggingface") || is_one_of(id, {"arcee",
                                                         "avian",
                                                         "aws",
                                                         "azure",
                                                         "baseten",
                                                         "cerebras",
                                                         "cloudflare",
                                                         "cohere",
                                                         "databricks",
                                                         "doubleword",
                                                         "elevenlabs",
                                                         "fireworks",
                                                         "github-copilot",
                                                         "groq",
                                                         "modal",
                                                         "novita",
                                                         "openai-decisions",
                                                         "openrouter",
                                                         "ovhcloud",
                                                         "perplexity",
                                                         "quicksilverpro",
                                                         "together",
                                                         "typesafe",
                                                         "voyageai"});
}

// Every query for a cost passes the whole table to DuckDB. The built-in table has about 1,400 rates.
constexpr std::size_t kMaxRateCount = 100'000;
constexpr std::size_t kMaxNameLength = 100;

struct ListedModel {
  std::string_view provider;
  std::vector<std::string> names;
  std::vector<PriceRow> rows;
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Appends the normalized `text` to `names`, unless it is an incomplete prefix such as `gpt-5-nano-`, is too
// long, or has unsupported characters.
void add_name(std::string_view text, std::vector<std::string>& names) {
  std::string name = normalize_model_name(text.substr(text.rfind('/') + 1));
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) { return is_alphanumeric(c) || std::string_view("-_:@+").contains(c); };
  if (!name.empty() && name.size() <= kMaxNameLength && is_alphanumeric(name.back()) &&
      std::ranges::all_of(name, is_allowed)) {
    names.push_back(std::move(name));
  }
}

// A prefix counts only as an exact name: `claude-opus-4-6` must not match `claude-opus-4-6-fast`.
void add_matched_names(json::Value rule, std::vector<std::string>& names) {
  for (const auto [kind, value] : rule.get_members()) {
    if (kind == "equals" || kind == "starts_with") add_name(value.get_text(), names);
    if (kind != "or" && kind != "and") continue;
    for (const json::Value operand : value.get_items()) add_matched_names(operand, names);
  }
}

// Returns `name` without a `-latest` or date suffix, as the view `priced` does.
std::string_view remove_date_suffix(std::string_view name) {
  for (const std::string_view pattern : {"-latest", "-20######", "-20##-##-##"}) {
    const auto matches_pattern_char = [](char c, char expected) {
      return expected == '#' ? is_digit(c) : c == expected;
    };
    if (name.size() <= pattern.size()) continue;
    const std::size_t stem_length = name.size() - pattern.size();
    if (std::ranges::equal(name.substr(stem_length), pattern, matches_pattern_char))
      return name.substr(0, stem_length);
  }
  return name;
}

// Returns the short forms of `name` that clients log. Each includes a version, so it cannot refer to a
// different model later.
std::vector<std::string> make_aliases(std::string_view provider, std::string_view name) {
  if (provider == "anthropic" && name.starts_with("claude-") && std::ranges::count(name, '-') >= 2 &&
      !is_digit(name[7])) {
    return {std::string(name.substr(7))};
  }
  if (provider == "google" && name.starts_with("gemini-") && name.ends_with("-preview") &&
      is_digit(name[7])) {
    return {std::string(name.substr(0, name.rfind('-')))};
  }
  if (provider != "moonshotai" || !name.starts_with("kimi-k")) return {};
  // Kimi's coding endpoint calls kimi-k2.6 `k2p6`.
  std::vector<std::string> aliases{std::string(name.substr(5))};
  if (std::string alias = aliases[0];
      alias.size() > 3 && alias[2] == '-' && is_digit(alias[3]) && (alias.size() == 4 || alias[4] == '-')) {
    alias[2] = 'p';
    aliases.insert(aliases.end(), {alias, "kimi-" + alias});
  }
  return aliases;
}

std::vector<json::Value> select_providers(json::Value document) {
  const json::Value providers = document.is_object() ? document["providers"] : document;
  if (!providers.is_array()) throw Error("expected a JSON array of providers");
  std::vector<json::Value> selected_providers;
  for (std::size_t index = 0; const json::Value provider : providers.get_items()) {
    if (!provider["id"].is_string() || !provider["models"].is_array()) {
      throw Error(tl::format("the provider at index {} lacks a string 'id' or an array 'models'", index));
    }
    if (!is_excluded_provider(provider["id"].get_text())) selected_providers.push_back(provider);
    ++index;
  }
  std::ranges::stable_sort(selected_providers, {}, [](json::Value provider) {
    return std::ranges::find(kVendorPrecedence, provider["id"].get_text());
  });
  return selected_providers;
}

std::vector<ListedModel> parse_models(json::Value document) {
  std::vector<ListedModel> models;
  std::size_t rate_count = 0;
  for (const json::Value provider : select_providers(document)) {
    for (const json::Value model : provider["models"].get_items()) {
      ListedModel listed_model{.provider = provider["id"].get_text()};
      try {
        if (!model["id"].is_string()) throw Error("id is not a string");
        listed_model.rows = convert_schedule(model);
      } catch (const Error& error) {
        throw Error(tl::format("model '{:.100}' of provider '{:.100}': {}", model["id"].get_text(),
                               listed_model.provider, error.what()));
      }
      add_name(model["id"].get_text(), listed_model.names);
      add_matched_names(model["match"], listed_model.names);
      for (const PriceRow& row : listed_model.rows)
        rate_count += row.tiers.size() * std::max<std::size_t>(listed_model.names.size(), 1);
      if (rate_count > kMaxRateCount)
        throw Error(tl::format("the price data has more than {} rates", kMaxRateCount));
      if (!listed_model.rows.empty()) models.push_back(std::move(listed_model));
    }
  }
  return models;
}

// Maps each name and alias to the index of one model in `models`.
std::map<std::string, std::size_t> assign_names(const std::vector<ListedModel>& models) {
  std::map<std::string, std::size_t> model_index_by_name;
  const auto for_each_name = [&](const auto& visit) {
    for (std::size_t index = 0; index < models.size(); ++index) {
      for (const std::string& name : models[index].names) visit(name, index);
    }
  };
  for_each_name(
      [&](const std::string& name, std::size_t index) { model_index_by_name.emplace(name, index); });
  for_each_name([&](const std::string& name, std::size_t index) {
    model_index_by_name.emplace(remove_date_suffix(name), index);
  });
  // A dated name is needed only if its price differs from that of the undated one.
  std::erase_if(model_index_by_name, [&](const auto& entry) {
    const std::string stem(remove_date_suffix(entry.first));
    const auto stem_entry = model_index_by_name.find(stem);
    return stem != entry.first && stem_entry != model_index_by_name.end() &&
           stem_entry->second == entry.second;
  });
  for (const auto& [name, index] : auto(model_index_by_name)) {
    for (std::string& alias : make_aliases(models[index].provider, name))
      model_index_by_name.emplace(std::move(alias), index);
  }
  return model_index_by_name;
}

}  // namespace

std::vector<PriceRow> convert_genai_prices(std::string_view text) {
  if (trim(text).empty()) throw Error("the price data is empty");
  json::Parser parser;
  const json::Value document = parser.parse(text);
  if (document.get_type() == json::Type::missing)
    throw Error(tl::format("the price data is not valid JSON: {}", parser.get_error()));
  std::vector<ListedModel> models = parse_models(document);
  for (const auto& [name, index] : assign_names(models)) {
    for (PriceRow& row : models[index].rows) row.models.push_back(name);
  }
  std::vector<PriceRow> rows;
  for (ListedModel& model : models) {
    if (!model.rows.front().models.empty()) rows.append_range(model.rows);
  }
  if (rows.empty()) throw Error("the price data has no model vendor's prices for input and output tokens");
  return rows;
}

}  // namespace tl::pricing
