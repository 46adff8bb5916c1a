#include "storage/ledger_guard.hpp"

#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/format.hpp"
#include "storage/ledger.hpp"

namespace tl::storage {
namespace {

constexpr std::string_view kLedgerRecordKey = "ledger";

bool has_ledger_records(const Layout& layout) {
  constexpr std::size_t kHeadBytes = 4096;
  const auto file = File::open_if_present(layout.get_ledger_path());
  if (!file) return false;
  const std::string head = file->read_at(0, kHeadBytes);
  return head.contains('}') || (head.size() == kHeadBytes && head.contains('{'));
}

// Scans the raw catalog files for the ledger's extent, so it also works on a corrupt catalog or another
// format version.
bool has_ledger_extent(const Layout& layout) {
  const FileKey file = compute_file_key(layout.get_relative_path(layout.get_ledger_path()));
  const auto key = std::bit_cast<std::array<char, sizeof(Key)>>(Catalog::expand_to_key(file));
  constexpr std::size_t kBlockBytes = 1 << 20;
  for (const std::string& path : list_files(layout.get_catalog_directory(), ".run")) {
    const auto run = File::open_if_present(path);
    const std::uint64_t size = run ? run->get_status().size : 0;
    for (std::uint64_t offset = 0; offset < size; offset += kBlockBytes) {
      const std::string block = run->read_at(offset, kBlockBytes + sizeof(Key) + sizeof(Extent));
      const std::size_t key_offset = block.find(key.data(), 0, key.size());
      if (key_offset == std::string::npos) continue;
      const std::string extent_size = block.substr(key_offset + key.size(), sizeof(Extent::size));
      if (extent_size.find_first_not_of('\0') != std::string::npos) return true;
    }
  }
  return false;
}

bool has_ledger_cursor(const Layout& layout) {
  try {
    return CursorStore(layout).find(kLedgerRecordKey).has_value();
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    return false;  // Malformed cursors must not block `rebuild`, which is how a user recovers from them.
  }
}

bool has_lost_tombstones(const Layout& layout, Catalog& catalog) {
  KeyMap<bool> recorded_ids;
  read_ledger(layout, [&](json::Value record, std::string_view) {
    if (const auto tombstone = SessionTombstone::parse(record)) {
      for (const Key id : tombstone->ids) recorded_ids[id] = true;
    }
  });
  bool is_lost = false;
  catalog.events.for_each([&](Key id, EventLocation location) {
    is_lost |= location.thread == 0 && recorded_ids.find(id) == nullptr;
  });
  return is_lost;
}

[[noreturn]] void throw_ledger_error(const Layout& layout, std::string_view problem) {
  throw Error(
      tl::format("{} {}. Without its tombstones, forgotten events would be stored again. Restore it from a "
                 "backup. To accept an older copy, also delete {}; if there is no copy, delete that "
                 "directory and write the line {{}} to the ledger, then run 'forget' again",
                 layout.get_ledger_path(), problem, layout.get_catalog_directory()));
}

[[noreturn]] void throw_lost_ledger_error(const Layout& layout) {
  throw_ledger_error(layout, exists(layout.get_ledger_path()) ? "is empty, but previously contained records"
                                                              : "is missing, but previously existed");
}

}  // namespace

void require_ledger(const Layout& layout) {
  if (!has_ledger_records(layout) && (has_ledger_cursor(layout) || has_ledger_extent(layout)))
    throw_lost_ledger_error(layout);
}

void require_ledger(const Layout& layout, const CursorStore& cursors, Catalog* catalog) {
  const std::uint64_t recorded_size = catalog != nullptr ? get_ledger_extent(layout, *catalog) : 0;
  if (!has_ledger_records(layout)) {
    if (cursors.find(kLedgerRecordKey) || recorded_size > 0 ||
        (catalog == nullptr && has_ledger_extent(layout)))
      throw_lost_ledger_error(layout);
    return;
  }
  // A shorter ledger alone is not an error, because a user may delete a `forgotten_project` line.
  const std::uint64_t size = File(layout.get_ledger_path()).get_status().size;
  if (catalog != nullptr && size < recorded_size && has_lost_tombstones(layout, *catalog))
    throw_ledger_error(layout, tl::format("is {} bytes, but the catalog expects {}", size, recorded_size));
}

std::uint64_t get_ledger_extent(const Layout& layout, Catalog& catalog) {
  return catalog.find_extent(compute_file_key(layout.get_relative_path(layout.get_ledger_path())))
      .value_or(Extent{})
      .size;
}

void record_ledger(const Layout& layout, Catalog& catalog, CursorStore& cursors) {
  // Do not create `cursors.json` here: ingest must still be able to report that it is missing.
  if (!cursors.has_file() || cursors.find(kLedgerRecordKey) || get_ledger_extent(layout, catalog) == 0)
    return;
  cursors.set(std::string(kLedgerRecordKey), Cursor::from_json_record(R"({"exists":true})"));
}

}  // namespace tl::storage
