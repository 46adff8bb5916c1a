#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "adapters/source_locator.hpp"
#include "base/key_map.hpp"
#include "ingest/ignore_filter.hpp"
#include "model/stored_row.hpp"

namespace tl::operations {

/// Indexes the current events of a group of sources, to decide whether ingesting them again would reproduce a
/// stored row. It may not, because clients delete, truncate and prune their files.
class SourceContentIndex {
 public:
  /// Rows of `retained_sessions` are never superseded, because ingest would not store them again.
  SourceContentIndex(const Settings& settings, const std::set<std::string, std::less<>>& retained_sessions);

  /// Pass `is_truncated` if `source` no longer starts with the bytes that were ingested. Throws `Error` if
  /// `source` is unreadable.
  void add_source(const adapters::Source& source, bool is_truncated, adapters::ReaderWorkspace& workspace);
  /// Returns true if ingest would replace `row`. Must be called once per row, in file order.
  bool is_row_superseded(const model::StoredRow& row);

 private:
  struct IndexedSourceEvent {
    model::Type type{};
    std::uint32_t text_size = 0;
  };

  void add_event(const model::Event& event);
  bool is_legacy_row_superseded(const model::StoredRow& row);
  [[nodiscard]] bool has_key(Key key) const { return key_counts_.find(key) != nullptr; }

  ingest::IgnoreFilter ignore_filter_;
  const std::set<std::string, std::less<>>& retained_sessions_;
  KeyMap<IndexedSourceEvent> events_;
  KeyMap<std::int64_t> key_counts_;  // Keyed by the `hash_*` functions in the .cpp file.
  bool has_source_ = false;
  bool has_truncated_source_ = false;
};

}  // namespace tl::operations
