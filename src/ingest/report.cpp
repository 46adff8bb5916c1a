#include "ingest/report.hpp"

#include <numeric>

namespace tl::ingest {

IngestCounters& IngestCounters::operator+=(const IngestCounters& other) {
  for (const auto member :
       {&IngestCounters::file_count, &IngestCounters::skipped_count, &IngestCounters::history_count,
        &IngestCounters::failure_count, &IngestCounters::event_count, &IngestCounters::written_bytes,
        &IngestCounters::malformed_count}) {
    this->*member += other.*member;
  }
  for (std::size_t index = 0; index < mask_counts.size(); ++index)
    mask_counts[index] += other.mask_counts[index];
  return *this;
}

std::uint64_t IngestCounters::get_masked_hit_count() const {
  return std::reduce(mask_counts.begin(), mask_counts.end());
}

IngestCounters IngestReport::get_total() const {
  IngestCounters total;
  for (const auto& [runtime, counters] : counters_by_runtime) total += counters;
  return total;
}

json::Field make_mask_counts_field(const MaskCounts& counts) {
  json::Fields members;
  for (std::size_t index = 0; index < counts.size(); ++index)
    members.emplace_back(mask::kMarkerClassNames[index], counts[index]);
  return {"maskCounts", std::move(members)};
}

}  // namespace tl::ingest
