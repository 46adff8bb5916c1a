#include "adapters/source_locator.hpp"

#include "adapters/hooks/hook_segment.hpp"
#include "adapters/hooks/hooks.hpp"
#include "adapters/registry.hpp"
#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/table.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/command.hpp"

namespace tl::cli {
namespace {

struct RuntimeSourceSummary {
  std::string_view name;
  std::string_view mode = "transcripts";
  std::vector<std::string> roots;  ///< Only the root directories that exist.
  std::string expected_root;
  std::size_t file_count = 0;
  std::uint64_t total_bytes = 0;
  std::string error;
};

void add_segments(RuntimeSourceSummary& hooks, const std::string& ready_directory) {
  hooks.mode = is_directory(ready_directory) ? "closed-segments" : "legacy-log";
  for (const std::string& path : adapters::list_segments(ready_directory)) {
    ++hooks.file_count;
    hooks.total_bytes += try_get_file_status(path).value_or(FileStatus{}).size;
  }
}

RuntimeSourceSummary summarize_runtime_sources(std::string_view name,
                                               const adapters::SourceLocator& sources) {
  RuntimeSourceSummary runtime{.name = name};
  for (const adapters::SourceLocator::Root& root : sources.get_roots()) {
    if (root.adapter->runtime != name) continue;
    if (runtime.expected_root.empty()) runtime.expected_root = root.path;
    try {
      if (is_directory(root.path) && !sources.is_superseded(root)) runtime.roots.push_back(root.path);
    } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): `listing.errors` reports it.
    }
  }
  const adapters::SourceListing listing = sources.list_sources(name);
  runtime.file_count = listing.sources.size();
  for (const adapters::Source& source : listing.sources) runtime.total_bytes += source.status.size;
  if (!listing.errors.empty()) {
    runtime.mode = "error";
    runtime.error = listing.errors.front().message;
  } else if (name == adapters::kHooks.runtime) {
    add_segments(runtime, adapters::get_ready_directory(sources.get_home()));
  }
  return runtime;
}

void print_json(const std::vector<RuntimeSourceSummary>& runtimes) {
  json::Writer out(2);
  out.begin_array();
  for (const RuntimeSourceSummary& runtime : runtimes) {
    out.begin_object().add_field("runtime", runtime.name).add_field("available", !runtime.roots.empty());
    out.add_field("mode", runtime.mode).add_key("roots").begin_array();
    for (const std::string& root : runtime.roots) out.add_value(root);
    out.end().add_field("files", runtime.file_count);
    if (!runtime.error.empty()) out.add_field("error", runtime.error);
    out.end();
  }
  tl::println("{}", out.end().get_text());
}

void print_table(const std::vector<RuntimeSourceSummary>& runtimes) {
  using term::ColumnFormat;
  term::Table table({{"runtime"},
                     {"files", ColumnFormat::number},
                     {"size", ColumnFormat::number},
                     {"where", ColumnFormat::path}});
  for (const RuntimeSourceSummary& runtime : runtimes) {
    if (runtime.roots.empty()) {
      table.add_row({std::string(runtime.name), "-", "-", runtime.expected_root + " (not found)"});
    } else {
      table.add_row({std::string(runtime.name), std::to_string(runtime.file_count),
                     format_byte_size(runtime.total_bytes), join(runtime.roots, ", ")});
    }
    if (!runtime.error.empty()) tl::eprintln("error: {}", term::to_single_line(runtime.error));
  }
  table.print();
}

int run_sources(const Invocation& invocation) {
  const adapters::SourceLocator sources(adapters::HomeEnvironment::from_environment(), load_settings());
  std::vector<RuntimeSourceSummary> runtimes;
  for (const std::string_view name : adapters::get_runtime_names())
    runtimes.push_back(summarize_runtime_sources(name, sources));
  invocation.is_json_requested() ? print_json(runtimes) : print_table(runtimes);
  return std::ranges::all_of(runtimes, &std::string::empty, &RuntimeSourceSummary::error) ? 0 : 1;
}

}  // namespace

Command make_sources_command() {
  return {.name = "sources",
          .summary = "Show which agents' transcripts are on this machine",
          .options = {kJsonOption},
          .run = run_sources};
}

}  // namespace tl::cli
