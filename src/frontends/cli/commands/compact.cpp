#include <algorithm>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/process.hpp"
#include "base/term/table.hpp"
#include "base/text.hpp"
#include "frontends/cli/caches.hpp"
#include "frontends/cli/listing.hpp"
#include "storage/lease.hpp"
#include "storage/partition.hpp"

namespace tl::cli {
namespace {

void print_json(const std::vector<sql::RuntimeCacheSummary>& runtimes) {
  json::Writer out(2);
  out.begin_array();
  for (const sql::RuntimeCacheSummary& runtime : runtimes) {
    out.begin_object().add_field("runtime", runtime.runtime).add_field("sourceBytes", runtime.source_bytes);
    out.add_field("parquetBytes", runtime.parquet_bytes)
        .add_field("output", runtime.output_path)
        .add_field("status", 0);
    out.add_field("convertedBytes", runtime.converted_bytes).end();
  }
  tl::println("{}", out.end().get_text());
}

void print_table(const std::vector<sql::RuntimeCacheSummary>& runtimes) {
  using term::ColumnFormat;
  term::Table table({{"runtime"},
                     {"NDJSON", ColumnFormat::number},
                     {"Parquet", ColumnFormat::number},
                     {"converted now", ColumnFormat::number},
                     {"output", ColumnFormat::path}});
  for (const sql::RuntimeCacheSummary& runtime : runtimes) {
    table.add_row({runtime.runtime, format_byte_size(runtime.source_bytes),
                   format_byte_size(runtime.parquet_bytes), format_byte_size(runtime.converted_bytes),
                   runtime.output_path});
  }
  table.print();
}

int run_compact(const Invocation& invocation) {
  if (invocation.has_option("background")) enter_background_mode();
  const std::string runtime = parse_runtime_option(invocation, "source");
  const storage::Layout layout = invocation.get_layout();
  const auto is_selected = [&](const storage::Partition& partition) {
    return runtime.empty() || partition.runtime == runtime;
  };
  if (std::ranges::none_of(storage::list_partitions(layout), is_selected)) {
    throw Error(tl::format("there are no {}partitions to compact in {}", runtime.empty() ? "" : runtime + ' ',
                           layout.get_root()));
  }
  {
    // The caches need no lease. Acquire it briefly so that they are not built during a rewrite, which would
    // invalidate them.
    storage::WriterLease lease(layout);
    const storage::WriterLease::Guard lease_guard(lease);
  }
  const std::vector<sql::RuntimeCacheSummary> runtimes = update_caches(layout, runtime);
  invocation.is_json_requested() ? print_json(runtimes) : print_table(runtimes);
  return 0;
}

}  // namespace

Command make_compact_command() {
  return {.name = "compact",
          .summary = "Update the Parquet cache and the search index",
          .options = {{"source", "NAME", "update the Parquet cache for this client only",
                       adapters::get_runtime_names},
                      {"background", "",
                       "run silently at the lowest priority, until stdin closes (used by 'stream')"},
                      kJsonOption},
          .run = run_compact,
          .details =
              "Both speed up reads without changing any result, and the NDJSON partitions are retained.\n"
              "'backfill' and 'stream' run this automatically."};
}

}  // namespace tl::cli
