#include <algorithm>
#include <array>
#include <optional>

#include "base/disk.hpp"
#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/table.hpp"
#include "base/text.hpp"
#include "frontends/cli/command.hpp"
#include "integrations/oko/paths.hpp"
#include "query/index/index.hpp"
#include "query/sql/parquet_cache_writer.hpp"
#include "storage/lease.hpp"

namespace tl::cli {
namespace {

constexpr std::array<std::string_view, 4> kCleanTargetNames{"parquet", "index", "oko", "all"};

struct CleanTarget {
  std::string_view name;
  std::string path;
  bool exists = false;
  std::uint64_t bytes = 0;
};

std::vector<CleanTarget> find_targets(const storage::Layout& layout, std::string_view selected_target) {
  std::vector<CleanTarget> targets{{"parquet", layout.get_parquet_directory()},
                                   {"oko", oko::get_directory(layout)},
                                   {"index", layout.get_index_directory()}};
  std::erase_if(targets, [&](const CleanTarget& target) {
    return selected_target != "all" && target.name != selected_target;
  });
  for (CleanTarget& target : targets) {
    target.exists = exists(target.path);
    for (const std::string& file : list_files(target.path)) {
      target.bytes += get_file_status(file).value_or(FileStatus{}).size;
    }
  }
  return targets;
}

void remove_targets(const storage::Layout& layout, const std::vector<CleanTarget>& targets) {
  // Acquire the Parquet cache lock before the lease, so that waiting for a running `compact` does not block
  // the stream.
  std::optional<sql::ParquetCacheWriter> cache_writer;
  if (targets.front().name == "parquet") cache_writer.emplace(layout);
  storage::WriterLease lease(layout);
  const storage::WriterLease::Guard lease_guard(lease);
  for (const CleanTarget& target : targets) {
    if (target.name == "parquet") {
      cache_writer->remove_cache();
    } else if (target.name == "index") {
      index::drop_index(layout);
    } else if (exists(target.path)) {
      lease.update_writer_token();
      Disk::get_default().remove(target.path);
    }
  }
}

void print_json(const std::vector<CleanTarget>& targets, bool is_applied) {
  json::Writer out(2);
  out.begin_array();
  for (const CleanTarget& target : targets) {
    out.begin_object()
        .add_field("target", target.name)
        .add_field("path", target.path)
        .add_field("exists", target.exists);
    out.add_field("bytes", target.bytes).add_field("applied", is_applied).end();
  }
  tl::println("{}", out.end().get_text());
}

void print_table(const std::vector<CleanTarget>& targets, bool is_applied) {
  term::Table table(
      {{"target"}, {"state"}, {"size", term::ColumnFormat::number}, {"path", term::ColumnFormat::path}});
  for (const CleanTarget& target : targets) {
    const std::string state = is_applied ? "removed" : "would be removed";
    table.add_row({std::string(target.name), target.exists ? state : "absent",
                   target.exists ? format_byte_size(target.bytes) : "", target.path});
  }
  table.print();
  if (!is_applied) tl::println("\nNothing was removed; --apply does that.");
}

int run_clean(const Invocation& invocation) {
  const std::string selected_target(get_non_empty(invocation.get_choice("target", kCleanTargetNames), "all"));
  const storage::Layout layout = invocation.get_layout();
  const std::vector<CleanTarget> targets = find_targets(layout, selected_target);
  const bool should_apply = invocation.has_option("apply");
  if (should_apply && exists(layout.get_root())) remove_targets(layout, targets);
  invocation.is_json_requested() ? print_json(targets, should_apply) : print_table(targets, should_apply);
  return 0;
}

}  // namespace

Command make_clean_command() {
  return {.name = "clean",
          .summary = "Remove data that can be rebuilt from the events",
          .options = {{"target", "NAME", "parquet, index, oko or all (the default)",
                       get_choices<kCleanTargetNames>},
                      {"apply", "", "remove the data; without this, only list it"},
                      kJsonOption},
          .run = run_clean,
          .details =
              "'compact' rebuilds the Parquet cache and the search index, and 'rebuild-oko' the Oko files."};
}

}  // namespace tl::cli
