#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "adapters/registry.hpp"
#include "frontends/cli/command.hpp"
#include "query/filter.hpp"
#include "storage/layout.hpp"

// Options and helpers shared by the commands that read the lake.
namespace tl::cli {

inline constexpr Option kProjectOption{
    "project", "TEXT", "only projects whose path contains TEXT (case-insensitive); . is this directory"};
inline constexpr Option kRuntimeOption{"runtime", "NAME", "only this client, such as claude or codex",
                                       adapters::get_runtime_names};
inline constexpr Option kSinceOption{"since", "WHEN",
                                     "from this date, time or duration ago: 2026-03-01, 14:30, 7d"};
inline constexpr Option kUntilOption{"until", "WHEN", "up to and including this date, time or duration ago"};
inline constexpr Option kLimitOption{"limit", "N", "at most N rows, from 1 to 500 (default 20)"};

/// Returns `command_options` followed by --project, --runtime, --since, --until and --json.
std::vector<Option> make_filter_options(std::initializer_list<Option> command_options = {});
/// Like `make_filter_options`, with --limit added.
std::vector<Option> make_listing_options(std::initializer_list<Option> command_options = {});

/// Parses --project, --runtime, --since, --until and --limit. Throws `Error` for an invalid value.
query::ListFilter parse_filter(const Invocation& invocation);
/// Returns the value of `option`, or "" if it is absent. Throws `Error` unless it is a runtime name.
std::string parse_runtime_option(const Invocation& invocation, std::string_view option = kRuntimeOption.name);

/// Prints a note on stderr that a listing was truncated to `limit` rows. `match_count` is the total, if
/// known.
void print_limit_notice(std::size_t limit, std::optional<std::size_t> match_count = {});

/// Ingests new transcripts and returns the lake's layout. Reports on stderr if the lake is missing or stale.
storage::Layout open_lake_for_reading(const Invocation& invocation);
/// Like `open_lake_for_reading` without the ingestion, for long-running commands that run their own.
storage::Layout locate_lake(const Invocation& invocation);
/// Prints `warning`, a result of `stream::CatchUp`, on stderr if it is set.
void warn_if_stale(const std::optional<std::string>& warning);
/// Returns the lake's layout. Throws `Error` if the lake does not exist.
storage::Layout require_existing_lake(const Invocation& invocation);

}  // namespace tl::cli
