#include "operations/publish/inventory.hpp"

#include "model/stored_row.hpp"
#include "operations/locked_lake.hpp"
#include "storage/ledger.hpp"
#include "storage/partition_file.hpp"

namespace tl::publishing {

LakeInventory::LakeInventory(const storage::Layout& layout)
    : tombstones_(operations::get_read_only_disk(), "") {
  storage::read_ledger(layout, [&](json::Value record, std::string_view) {
    if (!record["adopted"]) storage::apply_ledger_line(record, tombstones_);
  });
  json::Parser parser;
  const auto add_row = [&](std::string_view line, std::uint64_t) {
    const auto row = model::StoredRow::parse(parser, line);
    if (!row) return;
    Millis& last_time = last_times_[storage::compute_session_hash(row->runtime, row->session)];
    last_time = std::max(last_time, row->fields["ts"].get_time().value_or(0));
    if (const std::string_view machine = row->fields["machine"].get_text(); !machines_.contains(machine))
      machines_.emplace(machine);
  };
  for (const storage::Partition& partition : storage::list_partitions(layout)) {
    if (const auto file = storage::PartitionFile::open_if_present(partition.path))
      file->for_each_row(add_row);
  }
}

bool LakeInventory::has_session_or_tombstone(std::string_view runtime, std::string_view session) {
  return covers_session(runtime, session, 0);
}

bool LakeInventory::covers_session(std::string_view runtime, std::string_view session, Millis last_time) {
  const Key key = storage::compute_session_hash(runtime, session);
  const Millis* const last_stored_time = last_times_.find(key);
  return tombstones_.has_tombstone(key) || (last_stored_time != nullptr && *last_stored_time >= last_time);
}

bool LakeInventory::matches_tombstone(json::Value record) {
  const std::string_view runtime = record["runtime"].get_text();
  const std::string_view session = record["session_id"].get_text();
  const json::Value extra = record["extra"];
  const auto id = Key::from_hex(extra["event_id"].get_text());
  if (tombstones_.is_session_forgotten(runtime, session) || (id && tombstones_.events.get(*id))) return true;
  // `forget` already evaluated each stored session using all of its rows, so do not override that from one
  // row.
  if (!session.empty() && last_times_.find(storage::compute_session_hash(runtime, session)) != nullptr)
    return false;
  return tombstones_.is_project_forgotten(record["project"].get_text()) ||
         (extra["sidechain"].is_true() &&
          tombstones_.is_session_forgotten(runtime, extra["parent_session_id"].get_text()));
}

std::string compute_removals_digest(const storage::Layout& layout) {
  // Use a set, because ingest repeats a session's tombstone whenever its source grows.
  std::set<std::string> removals;
  storage::read_ledger(layout, [&](json::Value record, std::string_view) {
    for (const std::string_view key : {"forgotten_session", "forgotten_project", "id"}) {
      if (record[key]) removals.emplace(record[key].get_text());
    }
  });
  std::uint64_t digest = 0;
  for (const std::string& removal : removals) digest = hash64(removal, digest);
  return removals.empty() ? "" : std::to_string(digest);
}

}  // namespace tl::publishing
