#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mask/masker.hpp"

namespace tl {

/// The contents of the optional settings file. If the file is absent, every member has its default.
struct Settings {
  struct SourceRoot {
    std::string runtime;
    std::string path;
    std::string location;  ///< "FILE:LINE", for the error if `runtime` is unknown.
  };

  /// A `[prices."MODEL"]` table, in US dollars per million tokens or per thousand searches. It applies to
  /// every date, prompt size and service tier. `cache_read` and `cache_write` default to `input`, and
  /// `cache_write_1h` defaults to `cache_write`.
  struct ModelPrice {
    std::string model;
    double output = 0;
    double input = 0;
    std::optional<double> cache_read;
    std::optional<double> cache_write;
    std::optional<double> cache_write_1h;
    double web_searches = 0;
  };

  std::vector<SourceRoot> source_roots;  ///< Read in addition to the clients' default directories.
  std::vector<std::string> ignored_projects;
  mask::MaskingConfig masking;
  std::vector<ModelPrice> prices;
  std::string machine_name;           ///< For new rows. If empty, the name recorded in the lake is used.
  bool is_oko_export_enabled = true;  ///< Whether Oko's export files are written.
  std::string oko_index_path;         ///< Empty for the default.
};

/// Returns the path of the settings file. Empty if neither XDG_CONFIG_HOME nor HOME is set.
std::string get_settings_path();

/// Returns a string that changes when the settings file is created, modified or deleted. Call it before
/// `load_settings`, so that a concurrent change is detected.
std::string get_settings_fingerprint();

/// Throws `Error` with the path and line number if the file is invalid. The message never quotes a secret or
/// a pattern.
Settings load_settings();

}  // namespace tl
