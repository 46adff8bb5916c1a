#include "query/sql/query_snapshot.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "query/sql/partition_lines.hpp"
#include "query/sql/syntax.hpp"
#include "storage/partition_file.hpp"

namespace tl::sql {
namespace {

constexpr std::size_t kEventFactsIndex = 0;
constexpr std::size_t kSessionPartsIndex = 1;
constexpr std::size_t kActivityIndex = 2;

// Skips empty strings in `queries`.
std::string make_union_query(std::vector<std::string> queries) {
  std::erase(queries, "");
  return queries.empty() ? "" : concat({"(", join(queries, ")\nUNION ALL ("), ")"});
}

std::string make_filtered_query(std::string_view query, std::string_view condition) {
  return query.empty() ? "" : tl::format("FROM ({}) WHERE {}", query, condition);
}

std::string make_summary_query(std::size_t view_index, std::string_view facts_query) {
  if (facts_query.empty()) return "";
  return ViewSet::get_built_in().substitute_input(kCachedViews[view_index], "event_facts",
                                                  concat({"(", facts_query, ")"}));
}

// Legacy rows are partitioned by local date, which can differ from the UTC date by up to one day.
bool may_contain_time(std::string_view partition_path, Millis time) {
  const auto day = parse_time(storage::get_partition_date(partition_path));
  return !day || (time >= *day - kDay && time < *day + 2 * kDay);
}

}  // namespace

std::string TimeWindow::to_sql_condition(std::string_view column) const {
  return concat({since ? concat({column, " >= ", make_timestamp_literal(*since)}) : "true",
                 until ? concat({" AND ", column, " < ", make_timestamp_literal(*until)}) : ""});
}

QuerySnapshot::QuerySnapshot(storage::Layout layout, ParquetCacheMode cache_mode)
    : layout_(std::move(layout)) {
  // Load the manifest before listing partitions, so that no partition's state is older than the cache.
  if (cache_mode == ParquetCacheMode::enabled) manifest_ = ParquetManifest::load(layout_);
  std::vector<bool> is_corrupt;
  is_corrupt.reserve(manifest_.segments.size());
  for (const ParquetSegment& segment : manifest_.segments) is_corrupt.push_back(!segment.is_intact(layout_));
  manifest_.drop_segments(is_corrupt);

  std::vector<bool> is_source_used(manifest_.sources.size());
  for (const storage::Partition& partition : storage::list_partitions(layout_)) {
    const CachedPartition* source = manifest_.find(layout_.get_relative_path(partition.path));
    if (source != nullptr && !source->is_valid_for(partition)) source = nullptr;
    if (add_partition(partition, source)) is_source_used[source - manifest_.sources.data()] = true;
  }
  for (std::size_t index = 0; index < is_source_used.size(); ++index) {
    if (!is_source_used[index]) stale_source_paths_.push_back(manifest_.sources[index].path);
  }
  if (stale_source_paths_.size() == is_source_used.size()) manifest_ = {};
}

bool QuerySnapshot::add_partition(const storage::Partition& partition, const CachedPartition* source) {
  constexpr std::uint64_t kLargeCopyBytes = 8 << 20;
  const auto gaps = source != nullptr ? source->find_gaps(partition.version.size)
                                      : CachedPartition().find_gaps(partition.version.size);
  if (gaps.empty()) return source != nullptr;
  const auto file = storage::PartitionFile::open_if_present(partition.path);
  if (!file) return false;
  std::uint64_t uncached_bytes = 0;
  for (const ByteRange& gap : gaps) uncached_bytes += gap.to - gap.from;
  // DuckDB would accept an unterminated last line, which all other readers ignore, so it reads a partition
  // directly only if that ends with a newline.
  const bool is_mostly_uncached =
      source == nullptr || uncached_bytes > std::max(kLargeCopyBytes, partition.version.size / 2);
  if (is_mostly_uncached && file->read_at(partition.version.size - 1, 1) == "\n") {
    direct_partition_paths_.push_back(partition.path);
    return false;
  }
  for (const ByteRange& gap : gaps)
    has_copied_lines_ |= copy_partition_lines(*file, partition.path, gap, uncached_lines_file_) > gap.from;
  return source != nullptr;
}

std::string QuerySnapshot::make_cached_query(std::size_t view_index, std::optional<Millis> near_time) const {
  std::vector<bool> is_selected(manifest_.segments.size(), !near_time);
  for (const CachedPartition& source :
       near_time ? std::span(manifest_.sources) : std::span<const CachedPartition>()) {
    if (!may_contain_time(source.path, *near_time)) continue;
    for (const CachedPartition::CachedRange& cached_range : source.cached_ranges)
      is_selected[cached_range.segment_index] = true;
  }
  std::vector<std::string> files;
  for (std::size_t index = 0; index < is_selected.size(); ++index) {
    if (!is_selected[index]) continue;
    files.push_back(pinned_fds_.empty()
                        ? escape_glob(manifest_.segments[index].get_path(layout_, view_index))
                        : get_descriptor_path(pinned_fds_[index * kCachedViews.size() + view_index]));
  }
  if (files.empty()) return "";
  return tl::format(
      "SELECT * REPLACE ({} || filename AS filename) FROM read_parquet({}, hive_partitioning = false){}",
      quote_literal(layout_.get_path("")), make_list_literal(files),
      stale_source_paths_.empty()
          ? ""
          : concat({" WHERE filename NOT IN (SELECT unnest(", make_list_literal(stale_source_paths_), "))"}));
}

std::string QuerySnapshot::make_uncached_query() const {
  return !is_cache_used() || has_copied_lines_ || !direct_partition_paths_.empty() ? "FROM uncached_facts"
                                                                                   : "";
}

// Uses cached aggregates for the slots entirely within `window`, and individual events for partial slots.
std::string QuerySnapshot::make_activity_query(const TimeWindow& window) const {
  const auto round_down = [](Millis time) {
    return time - ((time % kActivitySlot) + kActivitySlot) % kActivitySlot;
  };
  const TimeWindow aligned_window{
      window.since.transform([&](Millis time) { return round_down(time + kActivitySlot - 1); }),
      window.until.transform(round_down)};
  std::vector<std::string> facts_queries{make_uncached_query()};
  if (aligned_window.since != window.since) {
    facts_queries.push_back(make_filtered_query(make_cached_query(kEventFactsIndex, window.since),
                                                TimeWindow{{}, aligned_window.since}.to_sql_condition("ts")));
  }
  if (aligned_window.until != window.until) {
    const TimeWindow trailing_window{std::max(aligned_window.since, aligned_window.until)};
    facts_queries.push_back(make_filtered_query(make_cached_query(kEventFactsIndex, window.until),
                                                trailing_window.to_sql_condition("ts")));
  }
  return make_union_query(
      {make_filtered_query(make_cached_query(kActivityIndex), aligned_window.to_sql_condition("slot")),
       make_summary_query(kActivityIndex, make_filtered_query(make_union_query(facts_queries),
                                                              window.to_sql_condition("ts")))});
}

std::vector<std::string> QuerySnapshot::list_uncached_patterns() const {
  std::vector<std::string> files(direct_partition_paths_.size());
  std::ranges::transform(direct_partition_paths_, files.begin(), escape_glob);
  // DuckDB requires at least one file, so an empty lake uses the empty temporary file.
  if (has_copied_lines_ || files.empty()) files.push_back(uncached_lines_file_.get_path());
  return files;
}

std::vector<std::string> QuerySnapshot::list_input_files() const {
  std::vector<std::string> paths{uncached_lines_file_.get_path()};
  const auto add_path = [&](const std::string& path) {
    paths.push_back(path);
    if (std::string pattern = escape_glob(path); pattern != path) paths.push_back(std::move(pattern));
  };
  std::ranges::for_each(direct_partition_paths_, add_path);
  for (const ParquetSegment& segment : manifest_.segments) {
    for (std::size_t view_index = 0; view_index < kCachedViews.size(); ++view_index)
      add_path(segment.get_path(layout_, view_index));
  }
  return paths;
}

void QuerySnapshot::pin_cache_files() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur =
      std::min<rlim_t>(limit.rlim_max, limit.rlim_cur + 2 * kCachedViews.size() * manifest_.segments.size());
  ::setrlimit(RLIMIT_NOFILE, &limit);
  for (const ParquetSegment& segment : manifest_.segments) {
    for (std::size_t view_index = 0; view_index < kCachedViews.size(); ++view_index) {
      // `dup` clears close-on-exec, so that DuckDB inherits the descriptor.
      pinned_fds_.emplace_back(::dup(File(segment.get_path(layout_, view_index)).get_fd()));
    }
  }
}

void QuerySnapshot::apply_to(ViewSet& views, const TimeWindow& window) const {
  const std::string lines_query =
      substitute_partition_patterns(views.get_query("lake_lines"), list_uncached_patterns());
  views.remove_view("lake_lines");
  views.define_view("uncached_facts",
                    views.substitute_input("event_facts", "lake_lines", "(" + lines_query + ")"));
  views.define_view("event_facts",
                    make_union_query({make_cached_query(kEventFactsIndex), make_uncached_query()}));
  views.define_view("session_parts",
                    make_union_query({make_cached_query(kSessionPartsIndex),
                                      make_summary_query(kSessionPartsIndex, make_uncached_query())}));
  views.define_view("activity", make_activity_query(window));
}

}  // namespace tl::sql
