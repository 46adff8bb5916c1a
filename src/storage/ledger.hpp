#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/masked_json.hpp"
#include "model/usage.hpp"
#include "storage/catalog/catalog.hpp"
#include "storage/layout.hpp"

// `ledger.ndjson` records state that cannot be derived from the partitions, so unlike the catalog it cannot
// be rebuilt:
//
//   {"adopted":ID,"runtime":R,"session_id":S,"agent_id":A,"usage_key":K,"tokens_out":N,<counters>}
//       Event ID is stored in a row that has another id. The usage fields are present if the event reported
//       usage. Only format 1 wrote these records, and the migration keeps those that still apply.
//   {"forgotten_session":HASH,"ids":[ID...]}
//       Tombstone: store no event of this session, and do not store these ids under any other session.
//   {"forgotten_project":HASH,"aliases":[HASH...]}
//       Tombstone: store no session that started in this directory or a subdirectory. `aliases` holds the
//       hashes of equivalent paths.
//   {"change":"forget"|"remask"|"migrate","id":RANDOM,"ts":TIME,"events":N,"partitions":[RELATIVE_PATH...]}
//       These partitions were replaced or removed, so any earlier copy of them is stale.
namespace tl::storage {

struct SessionTombstone {
  Key session;  ///< From `compute_session_hash`.
  std::vector<Key> ids;

  /// Empty if `line` is not a session tombstone.
  static std::optional<SessionTombstone> parse(json::Value line);
  void apply_to_catalog(Catalog& catalog) const;
};

struct RewriteRecord {
  std::string_view command;
  std::uint64_t event_count = 0;
  std::vector<std::string> partitions;
};

/// Lines to be appended to the ledger.
class LedgerLines {
 public:
  void add(const SessionTombstone& tombstone);
  void add(const RewriteRecord& change);
  void add_forgotten_project(std::span<const Key> hashes);
  [[nodiscard]] std::string_view get_text() const { return text_; }
  void clear() { text_.clear(); }

 private:
  void end_line();

  model::MaskedJsonBuilder line_;
  std::string text_;
};

void apply_ledger_line(json::Value line, Catalog& catalog);

/// Calls `visit(record, line)` for each complete line; `record` is a missing value if `line` is malformed.
/// Needs no lease, and reads the staged ledger of a committed but interrupted rewrite.
void read_ledger(const Layout& layout, const std::function<void(json::Value, std::string_view)>& visit);

/// Returns the session and project tombstones of the lake, for appending to another ledger.
LedgerLines read_tombstones(const Layout& layout);

}  // namespace tl::storage
