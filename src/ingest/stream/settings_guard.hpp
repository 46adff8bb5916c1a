#pragma once

#include <string>
#include <string_view>

#include "config/settings/settings.hpp"
#include "storage/layout.hpp"

// Unattended ingestion must not fall back to the default settings while the settings file is missing or
// partially written: it would store ignored sessions and listed secrets.
namespace tl::stream {

struct LoadedSettings {
  Settings settings;
  std::string path;         ///< Empty if there is no settings file.
  std::string fingerprint;  ///< Identifies the version of the file that was parsed.
};

/// Loads the settings once the file has stopped changing. Throws `Error` if they are invalid, or if
/// `required_path` is not empty and is not the file that would be loaded.
LoadedSettings load_stable_settings(std::string_view required_path);

/// Returns the path of the settings file that the last ingestion used, or an empty string if it used none.
std::string read_recorded_settings_path(const storage::Layout& layout);
void record_settings_path(const storage::Layout& layout, std::string_view path);

}  // namespace tl::stream
