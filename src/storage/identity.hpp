#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/disk.hpp"
#include "storage/layout.hpp"

// `lake.json` records the lake's format version, machine name and source directories:
//
//   {"format":N,"machine":NAME,"machineKey":HASH,"origin":HASH,"roots":[[RUNTIME,PATH]...]}
namespace tl::storage {

/// Increment whenever stored rows would differ, for example after an adapter fix. The first writer then
/// migrates the lake.
inline constexpr std::int64_t kFormatVersion = 3;

inline std::string get_identity_path(const Layout& layout) { return layout.get_path("lake.json"); }

struct LakeIdentity {
  /// If the file is missing: 1 for an existing lake (which may also contain format 0 rows), otherwise
  /// `kFormatVersion`.
  std::int64_t format_version = kFormatVersion;
  std::string machine;
  std::string machine_key;  ///< A hash of the machine id and HOME for which `machine` was recorded.
  std::string origin_hash;  ///< A hash of the HOME and lake root of the last `stream` or `backfill`.
  std::string root;
  /// The runtime and path of each client directory that `stream` or `backfill` has read from that origin.
  std::vector<std::pair<std::string, std::string>> source_roots;

  /// Throws `Error` if the file is corrupt, or the format is newer than this program's.
  static LakeIdentity load(const Layout& layout);
  [[nodiscard]] std::string serialize() const;
  /// Writes the file, unless it has this content already.
  void save(Disk& disk, const Layout& layout) const;

  [[nodiscard]] bool needs_migration() const { return format_version < kFormatVersion; }

  /// Whether `stream` or `backfill` last ran with `home_directory` and the current lake root.
  [[nodiscard]] bool has_origin(std::string_view home_directory) const;
  void set_origin(std::string_view home_directory);

  /// Returns `configured_name` if it is not empty. Otherwise returns the host name that this machine had when
  /// it first wrote to the lake, since a laptop's host name changes with the network.
  [[nodiscard]] std::string get_machine_name(std::string_view configured_name = {}) const;
  /// Records the current host name, unless one is already recorded for this machine.
  void record_machine_name();
};

/// Throws `Error` if the lake is of a newer format, or its `lake.json` is corrupt.
void require_supported_format(const Layout& layout);

}  // namespace tl::storage
