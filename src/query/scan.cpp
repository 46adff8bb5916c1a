#include "query/scan.hpp"

#include <algorithm>
#include <mutex>
#include <ranges>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "storage/partition_file.hpp"

namespace tl::query {
namespace {

// Most scans finish within this many spans, which takes less time than starting worker threads.
constexpr std::size_t kSingleThreadSpanCount = 8;

class ParallelScan {
 public:
  ParallelScan(const IndexSnapshot& snapshot, const EventQuery& query, const RowVisitor& visitor)
      : snapshot_(snapshot),
        matcher_(query),
        visitor_(visitor),
        candidates_(snapshot, matcher_.make_probe(), matcher_.get_max_time()),
        min_time_(matcher_.get_min_time()) {}

  void run() {
    if (scan_spans(kSingleThreadSpanCount))
      run_workers(get_worker_count(), [&](unsigned) { scan_spans(SIZE_MAX); });
  }

 private:
  // Reads up to `remaining_span_count` spans. Returns false if the candidates are exhausted first.
  bool scan_spans(std::size_t remaining_span_count) {
    SpanReader reader(matcher_);
    std::unique_lock lock(mutex_);
    for (; remaining_span_count > 0; --remaining_span_count) {
      const auto span = candidates_.pop_next(min_time_);
      if (!span) return false;
      const Millis min_time = min_time_;
      lock.unlock();
      std::vector<model::EventRow> rows = read_span(reader, *span, min_time);
      lock.lock();
      for (model::EventRow& row : std::views::reverse(rows)) {
        if (row.ts >= min_time_) min_time_ = std::max(min_time_, visitor_(std::move(row)));
      }
    }
    return true;
  }

  std::vector<model::EventRow> read_span(SpanReader& reader, const index::PartitionSpan& span,
                                         Millis min_time) const {
    const storage::Partition& partition = snapshot_.get_partitions()[span.file_index];
    const auto file = storage::PartitionFile::open_if_present(partition.path);
    if (!file) return {};
    if (file->get_version().get_change_since(partition.version) == storage::PartitionChange::replaced) {
      throw Error(tl::format("partition {} was replaced while it was being read; try again", partition.path));
    }
    return reader.read(*file, span, partition.version.size, min_time);
  }

  const IndexSnapshot& snapshot_;
  const QueryMatcher matcher_;
  const RowVisitor& visitor_;

  std::mutex mutex_;  // Guards the members below and calls to `visitor_`.
  index::CandidateSpanQueue candidates_;
  Millis min_time_;
};

}  // namespace

void scan_rows(const IndexSnapshot& snapshot, const EventQuery& query, const RowVisitor& visitor) {
  ParallelScan(snapshot, query, visitor).run();
}

std::vector<model::EventRow> SpanReader::read(const storage::PartitionFile& file,
                                              const index::PartitionSpan& span, std::uint64_t file_size,
                                              Millis min_time) {
  std::vector<model::EventRow> rows;
  const auto& needs_only_outline = matcher_.get_query().needs_only_outline;
  const auto [text, offset] = line_reader_.read(file, span.begin, span.end, file_size);
  for (std::string_view remaining = text;
       matcher_.get_prefilter().skip_non_matching_lines(remaining), !remaining.empty();) {
    const std::string_view line = take_line(remaining);
    const json::Value stored_row = parser_.parse_padded(line);
    if (!matcher_.matches(stored_row, min_time)) continue;
    model::EventRow& row = rows.emplace_back(needs_only_outline && needs_only_outline(stored_row)
                                                 ? model::EventRow::outline_from_json(stored_row)
                                                 : model::EventRow::from_json(stored_row));
    row.partition_index = span.file_index;
    row.offset = offset + (line.data() - text.data());
  }
  return rows;
}

}  // namespace tl::query
