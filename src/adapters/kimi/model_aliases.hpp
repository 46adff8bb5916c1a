#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tl::adapters::kimi {

/// Maps the model aliases used in requests to model names.
class ModelAliases {
 public:
  explicit ModelAliases(std::string config_path) : config_path_(std::move(config_path)) {}

  void record_model(std::string_view alias, std::string_view model);
  /// Whether the transcript has recorded the model of `alias`.
  [[nodiscard]] bool is_recorded(std::string_view alias) const;
  /// Returns the model recorded in the transcript, else the one in the client's `config.toml`, else `alias`.
  /// Throws `Error` if that file is unreadable.
  std::string_view find_model(std::string_view alias);

 private:
  using AliasTable = std::vector<std::pair<std::string, std::string>>;  // Alias and model.

  std::string config_path_;
  AliasTable recorded_models_;  // Latest first.
  std::optional<AliasTable> configured_models_;
};

}  // namespace tl::adapters::kimi
