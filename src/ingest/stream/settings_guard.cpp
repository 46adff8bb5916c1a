#include "ingest/stream/settings_guard.hpp"

#include <algorithm>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/time.hpp"

namespace tl::stream {
namespace {

constexpr std::string_view kSettingsPathFile = "settings-path";
// An editor may save by truncating the file first.
constexpr Millis kMinSettingsAge = 200;
constexpr Millis kMinEmptySettingsAge = 2 * kSecond;

void wait_for_min_age(const std::string& path) {
  const Millis age = now() - get_change_time_ns(path) / 1'000'000;
  const bool is_empty = get_file_status(path).value_or(FileStatus{}).size == 0;
  const Millis min_age = is_empty ? kMinEmptySettingsAge : kMinSettingsAge;
  if (age < min_age) sleep_for(min_age - std::max<Millis>(age, 0));
}

void require_settings_file(std::string_view required_path, std::string_view actual_path) {
  if (required_path.empty() || required_path == actual_path) return;
  if (required_path != get_settings_path()) {
    throw Error(tl::format(
        "the lake was filled under the settings file {}, but XDG_CONFIG_HOME and HOME now give {}; set them "
        "as before, or run 'transcript-lake backfill' to switch",
        required_path, get_settings_path()));
  }
  throw Error(tl::format(
      "the settings file {} is missing; restore it, or create an empty file at that path to use the defaults",
      required_path));
}

}  // namespace

LoadedSettings load_stable_settings(std::string_view required_path) {
  for (;;) {
    LoadedSettings loaded_settings{.fingerprint = get_settings_fingerprint()};
    if (!loaded_settings.fingerprint.empty()) {
      loaded_settings.path = get_settings_path();
      wait_for_min_age(loaded_settings.path);
    }
    loaded_settings.settings = load_settings();
    if (get_settings_fingerprint() != loaded_settings.fingerprint) continue;
    require_settings_file(required_path, loaded_settings.path);
    return loaded_settings;
  }
}

std::string read_recorded_settings_path(const storage::Layout& layout) {
  return read_file_if_present(layout.get_path(kSettingsPathFile)).value_or("");
}

void record_settings_path(const storage::Layout& layout, std::string_view path) {
  if (read_recorded_settings_path(layout) != path)
    write_atomically(Disk::get_default(), layout.get_path(kSettingsPathFile), path);
}

}  // namespace tl::stream
