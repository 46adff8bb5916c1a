#include "storage/copy_import.hpp"

#include "base/key_map.hpp"
#include "base/text.hpp"
#include "model/stored_row.hpp"
#include "storage/ledger.hpp"
#include "storage/partition_file.hpp"

namespace tl::storage {
namespace {

using StoredRowVisitor = std::function<void(const model::StoredRow&, std::string_view line)>;

void for_each_event(const std::string& path, const StoredRowVisitor& visit) {
  const auto file = PartitionFile::open_if_present(path);
  if (!file) return;
  json::Parser parser;
  file->for_each_row([&](std::string_view line, std::uint64_t) {
    if (const auto row = model::StoredRow::parse(parser, line)) visit(*row, trim(line));
  });
}

void for_each_row_only_in_copy(const std::string& copy_path, const std::string& original_path,
                               const StoredRowVisitor& visit) {
  KeyMap<std::uint64_t> row_counts;
  for_each_event(original_path, [&](const model::StoredRow& row, std::string_view line) {
    ++row_counts[row.id ? *row.id : Key::from_parts({line})];
  });
  for_each_event(copy_path, [&](const model::StoredRow& row, std::string_view line) {
    std::uint64_t& row_count = row_counts[row.id ? *row.id : Key::from_parts({line})];
    if (row_count == 0) visit(row, line);
    // Identical rows without ids are distinct events, so each original row matches only once.
    row_count = row.id ? 1 : row_count - std::min<std::uint64_t>(row_count, 1);
  });
}

// Returns the time of the last rewrite of `partition` that left no tombstones, or `INT64_MIN` if there was
// none.
Millis find_last_replacement(const Layout& layout, const std::string& partition) {
  Millis latest_time = INT64_MIN;
  read_ledger(layout, [&](json::Value record, std::string_view) {
    if (is_one_of(record["change"].get_text(), {"", "forget"})) return;
    for (const json::Value path : record["partitions"].get_items()) {
      if (path.get_text() == layout.get_relative_path(partition))
        latest_time = std::max(latest_time, record["ts"].get_time().value_or(kMaxTime));
    }
  });
  return latest_time;
}

}  // namespace

std::uint64_t count_rows_only_in_copy(const std::string& copy_path, const std::string& original_path) {
  std::uint64_t row_count = 0;
  for_each_row_only_in_copy(copy_path, original_path,
                            [&](const model::StoredRow&, std::string_view) { ++row_count; });
  return row_count;
}

std::string select_rows_to_import(const Layout& layout, Catalog& catalog, const std::string& copy_path,
                                  const std::string& original_path) {
  std::string lines;
  std::optional<Millis> replaced_at;
  for_each_row_only_in_copy(copy_path, original_path,
                            [&](const model::StoredRow& row, std::string_view line) {
                              if ((row.id && catalog.events.get(*row.id)) ||
                                  catalog.is_session_forgotten(row.runtime, row.session) ||
                                  catalog.is_project_forgotten(row.fields["project"].get_text())) {
                                return;
                              }
                              if (!replaced_at) replaced_at = find_last_replacement(layout, original_path);
                              if (row.fields["ts"].get_time().value_or(0) > *replaced_at)
                                lines.append(line) += '\n';
                            });
  return lines;
}

}  // namespace tl::storage
