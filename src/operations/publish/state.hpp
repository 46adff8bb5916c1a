#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/time.hpp"
#include "operations/publish/destination.hpp"
#include "storage/layout.hpp"
#include "storage/partition.hpp"

// `publish/state` records what a lake has uploaded to each destination. It is a cache: without it, the lake
// derives the same id, uploads everything, and erases its earlier files. Line 1 is the checksum of line 2:
//
//   {"folder":KEY,"lake":ID,"since":TIME,"former":[ID...],"runs":[RUN...],"destinations":{KEY:{
//     "labels":DIGEST-SIZE,"rules":VERSION,"purged":DIGEST,"erased":[NAME...],
//     "days":{"runtime=R/date=D":{"files":{NAME:SIZE},
//       "partitions":{FILE_NAME:[INODE,SIZE,MTIME,BYTES,DIGEST]}}}}}}
namespace tl::publishing {

/// The prefix of a partition that has been uploaded.
struct UploadedPrefix {
  storage::PartitionVersion version;  ///< The partition's version when it was last uploaded completely.
  std::uint64_t byte_count = 0;
  std::uint64_t digest = 0;
};

/// The published data for one runtime and date. `files` contain exactly the prefixes in `partitions`.
struct PublishedDay {
  PublishedFileSizes files;
  std::map<std::string, UploadedPrefix> partitions;
};

/// The data that this lake has published to one destination.
struct DestinationState {
  std::map<std::string, PublishedDay> days;
  std::set<std::string> erased_names;
  std::string labels_digest;
  std::string masking_version;  ///< Identifies the rules that masked all files in `days`.
  std::string purge_digest;     ///< Identifies the tombstones and rules last applied to the predecessors.
};

struct PublishState {
  std::string directory_key;  ///< Distinguishes the lake directory from a copy of it.
  std::string lake_id;
  Millis tracking_start_ms = 0;              ///< `run_names` contains every run since this time.
  std::vector<std::string> predecessor_ids;  ///< See operations/publish/predecessors.hpp.
  std::set<std::string> run_names;
  std::map<std::string, DestinationState> destinations;

  /// The id that release 1.0 derives from the current host name. Set only for a new state, and not saved.
  std::string host_name_id;

  /// Returns a new state if the file is missing or corrupt, or was copied from another lake directory.
  static PublishState load(const storage::Layout& layout);
  void save(const storage::Layout& layout) const;

  /// Switches to `id`, records the previous id as a predecessor, and clears the upload history.
  void switch_lake_id(std::string id);
};

bool has_published(const storage::Layout& layout);

/// Makes the ids of the lake `source` predecessors of the lake `destination`, which must not have published
/// yet.
void copy_publish_state(const storage::Layout& source, const storage::Layout& destination);

}  // namespace tl::publishing
