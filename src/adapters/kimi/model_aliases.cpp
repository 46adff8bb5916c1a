#include "adapters/kimi/model_aliases.hpp"

#include "adapters/common/documents.hpp"
#include "base/text.hpp"

namespace tl::adapters::kimi {
namespace {

constexpr std::size_t kMaxAliasCount = 100;

// Returns the content of the leading quoted string in `text`, or the trimmed `text` if it is not quoted.
std::string_view unquote_string(std::string_view text) {
  text = trim(text);
  return starts_with_any(text, {"\"", "'"}) ? text.substr(1, text.find(text.front(), 1) - 1) : text;
}

// Extracts only the `model` of each `[models.ALIAS]` table, since the file also contains the user's API keys.
std::vector<std::pair<std::string, std::string>> parse_configured_models(std::string_view toml) {
  constexpr std::string_view kTablePrefix = "[models.";
  std::vector<std::pair<std::string, std::string>> models;
  for (std::string_view alias; !toml.empty();) {
    const std::string_view line = trim(take_line(toml));
    const std::size_t equals_offset = line.find('=');
    if (line.starts_with('[')) {
      alias = line.starts_with(kTablePrefix)
                  ? unquote_string(line.substr(kTablePrefix.size(), line.rfind(']') - kTablePrefix.size()))
                  : "";
    } else if (!alias.empty() && equals_offset != std::string_view::npos &&
               trim(line.substr(0, equals_offset)) == "model") {
      models.emplace_back(alias, unquote_string(line.substr(equals_offset + 1)));
    }
  }
  return models;
}

}  // namespace

void ModelAliases::record_model(std::string_view alias, std::string_view model) {
  if (model.empty() && !alias.empty()) return;
  const auto existing = std::ranges::find(recorded_models_, alias, &AliasTable::value_type::first);
  if (existing != recorded_models_.end() && existing->second == model) return;
  AliasTable::value_type mapping(alias, model);
  if (recorded_models_.size() == kMaxAliasCount) recorded_models_.pop_back();
  recorded_models_.insert(recorded_models_.begin(), std::move(mapping));
}

bool ModelAliases::is_recorded(std::string_view alias) const {
  return std::ranges::contains(recorded_models_, alias, &AliasTable::value_type::first);
}

std::string_view ModelAliases::find_model(std::string_view alias) {
  const bool should_use_config = !alias.empty() && !is_recorded(alias);
  if (should_use_config && !configured_models_)
    configured_models_ = parse_configured_models(read_companion_file(config_path_));
  const AliasTable& table = should_use_config ? *configured_models_ : recorded_models_;
  const auto match = std::ranges::find(table, alias, &AliasTable::value_type::first);
  return match == table.end() ? alias : get_non_empty(match->second, alias);
}

}  // namespace tl::adapters::kimi
