#include "frontends/cli/listing.hpp"

#include <algorithm>

#include "adapters/registry.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/progress.hpp"
#include "ingest/stream/catch_up.hpp"
#include "operations/propagate_secrets.hpp"
#include "query/project_filter.hpp"

namespace tl::cli {

std::vector<Option> make_filter_options(std::initializer_list<Option> command_options) {
  std::vector<Option> options(command_options);
  options.insert(options.end(), {kProjectOption, kRuntimeOption, kSinceOption, kUntilOption, kJsonOption});
  return options;
}

std::vector<Option> make_listing_options(std::initializer_list<Option> command_options) {
  std::vector<Option> options = make_filter_options(command_options);
  options.insert(options.end() - 1, kLimitOption);
  return options;
}

std::string parse_runtime_option(const Invocation& invocation, std::string_view option) {
  std::vector<std::string_view> runtimes(adapters::get_runtime_names().begin(),
                                         adapters::get_runtime_names().end());
  if (!std::ranges::contains(runtimes, std::string_view("hooks"))) runtimes.emplace_back("hooks");
  return invocation.get_choice(option, runtimes);
}

query::ListFilter parse_filter(const Invocation& invocation) {
  query::ListFilter filter;
  filter.runtime = parse_runtime_option(invocation);
  set_project(filter, invocation.get_value(kProjectOption.name).value_or(""));
  filter.set_time_range(invocation.get_value(kSinceOption.name), invocation.get_value(kUntilOption.name));
  filter.limit = invocation.get_integer(kLimitOption.name, query::ListFilter::kDefaultLimit, 1,
                                        query::ListFilter::kMaxLimit);
  return filter;
}

void print_limit_notice(std::size_t limit, std::optional<std::size_t> match_count) {
  std::fflush(stdout);
  tl::eprintln("note: only the first {} {}; {}", limit,
               match_count ? tl::format("of {} are shown", *match_count) : "are shown, and more match",
               limit < query::ListFilter::kMaxLimit ? "--limit shows more"
                                                    : "narrow the filters, or use 'transcript-lake query'");
}

storage::Layout locate_lake(const Invocation& invocation) {
  storage::Layout layout = invocation.get_layout();
  const auto root_status = get_file_status(layout.get_root());
  if (!root_status) {
    tl::eprintln("note: there is no lake at {} yet; 'transcript-lake backfill' creates one",
                 term::to_single_line(layout.get_root()));
  } else if (root_status->kind != FileKind::directory) {
    throw Error(tl::format("the lake path {} is not a directory", layout.get_root()));
  }
  return layout;
}

void warn_if_stale(const std::optional<std::string>& warning) {
  if (warning) tl::eprintln("warning: {}", term::to_single_line(*warning));
}

storage::Layout open_lake_for_reading(const Invocation& invocation) {
  storage::Layout layout = locate_lake(invocation);
  term::ProgressBar progress("Reading new transcripts");
  const auto warning =
      stream::CatchUp(layout, operations::propagate_secrets,
                      {.sync = invocation.get_sync_mode(), .progress = make_progress_callback(progress)})
          .run();
  progress.clear();
  warn_if_stale(warning);
  return layout;
}

storage::Layout require_existing_lake(const Invocation& invocation) {
  storage::Layout layout = invocation.get_layout();
  if (!is_directory(layout.get_events_directory()) && !exists(layout.get_cursors_path()))
    throw Error(
        tl::format("there is no lake at {}; 'transcript-lake backfill' creates one", layout.get_root()));
  return layout;
}

}  // namespace tl::cli
