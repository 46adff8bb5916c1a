#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/key_map.hpp"
#include "mask/masker.hpp"
#include "operations/session_index.hpp"
#include "operations/verify/findings.hpp"
#include "storage/catalog/catalog.hpp"
#include "storage/cursors.hpp"
#include "storage/partition.hpp"

namespace tl::operations {

/// The state of a lake between two commits. Data appended after construction is ignored.
struct LakeSnapshot {
  LakeSnapshot(const storage::Layout& lake_layout, VerificationFindings& findings);

  /// Returns true if a partition was replaced after construction, which invalidates the verification.
  [[nodiscard]] bool is_stale() const;

  const storage::Layout layout;
  std::optional<storage::CursorStore> cursors;  ///< Empty if the cursors file is corrupt.
  std::vector<storage::Partition> partitions;
  std::vector<FileEntry> oko_files;
  storage::Catalog catalog;
  bool is_catalog_readable = false;
  storage::Catalog ledger_catalog;  ///< Built from the ledger only.
};

/// The location and hashes of one row that has an event id.
struct StoredEvent {
  std::uint64_t id_prefix = 0;  ///< The high 64 bits of the event id.
  std::uint64_t partition_index : 24 = 0;
  std::uint64_t offset : 38 = 0;
  std::uint64_t is_in_source : 1 = 0;
  std::uint64_t is_verified : 1 = 0;
  std::uint32_t content_hash = 0;
  std::uint32_t session_hash = 0;
};

std::uint32_t compute_content_hash(std::string_view type, std::string_view tool, std::string_view text);

struct TokenCounts {
  std::int64_t output = 0;
  std::int64_t input = 0;

  friend auto operator<=>(const TokenCounts&, const TokenCounts&) = default;
};

/// The token counts for one `usage_key`.
struct RequestUsage {
  TokenCounts stored_tokens;
  TokenCounts max_reported_tokens;  ///< The maximum reported by any source.
  TokenCounts max_ingested_tokens;  ///< The maximum reported by a fully ingested source.
  std::uint32_t source_index = 0;
  bool has_rows_without_source = false;  ///< At least one of its rows was not found in any source.
  bool is_exempt = false;                ///< Not verified, because it has excluded, shared or legacy events.
};

/// An order-independent checksum of a set of rows.
struct RowSetChecksum {
  std::uint64_t row_count = 0;
  std::uint64_t hash_sum = 0;

  void add(std::string_view line) { ++row_count, hash_sum += hash64(line); }
  friend bool operator==(const RowSetChecksum&, const RowSetChecksum&) = default;
};

/// An in-memory summary of all partitions. Uses about 50 bytes per event.
struct StoredEventIndex {
  /// Scans the partitions, and adds malformed lines, duplicate events and unmasked events to `findings`.
  StoredEventIndex(const LakeSnapshot& snapshot, const mask::MaskingConfig& masking, bool should_check_oko,
                   VerificationFindings& findings);

  StoredEvent* find(Key id);
  /// Reads the row of `event`. The result is valid until `parser` is reused.
  [[nodiscard]] std::optional<model::StoredRow> read_row(const StoredEvent& event,
                                                         json::Parser& parser) const;
  /// Adds a difference for `event` to `findings`, with its partition path as the subject.
  void report_difference(FindingKind kind, const StoredEvent& event, VerificationFindings& findings) const;

  const std::vector<storage::Partition>& partitions;
  std::deque<StoredEvent> events;  ///< Sorted by id.
  KeyMap<RequestUsage> requests;
  std::deque<std::pair<Key, Key>> event_usage_keys;
  std::map<storage::SessionKey, std::pair<SessionRef, RowSetChecksum>> expected_oko_checksums;
  std::set<std::string, std::less<>> legacy_segment_ids;  ///< Tama segments stored by Transcript Lake 0.x.
};

}  // namespace tl::operations
