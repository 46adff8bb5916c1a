#pragma once

#include <functional>

#include "model/event_row.hpp"
#include "query/index/line_reader.hpp"
#include "query/index/snapshot.hpp"
#include "query/query.hpp"
#include "storage/partition_file.hpp"

namespace tl::query {

/// A point-in-time view of the lake. Creating one takes a few milliseconds; create one per request.
using index::IndexSnapshot;

inline constexpr Millis kNoTimeBound = model::kNoTime;
inline constexpr Millis kStopScan = kMaxTime + 1;

/// Returns the minimum timestamp of further rows to visit, `kNoTimeBound` or `kStopScan`. The scan uses the
/// maximum value returned so far.
using RowVisitor = std::function<Millis(model::EventRow&&)>;

/// Calls `visitor` for each row that matches `query`, approximately newest first. Calls are serialized but
/// may come from any thread. `visitor` must enforce `query.filter.limit`.
void scan_rows(const IndexSnapshot& snapshot, const EventQuery& query, const RowVisitor& visitor);

/// Reads the matching rows of successive spans. Use one instance per thread.
class SpanReader {
 public:
  explicit SpanReader(const QueryMatcher& matcher) : matcher_(matcher) {}

  /// Returns the matching rows not older than `min_time`, in line order. Ignores lines that end after
  /// `file_size`.
  std::vector<model::EventRow> read(const storage::PartitionFile& file, const index::PartitionSpan& span,
                                    std::uint64_t file_size, Millis min_time);

 private:
  const QueryMatcher& matcher_;
  index::LineReader line_reader_;
  json::Parser parser_;
};

}  // namespace tl::query
