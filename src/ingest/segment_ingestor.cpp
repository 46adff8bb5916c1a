#include "ingest/segment_ingestor.hpp"

#include "adapters/hooks/hooks.hpp"
#include "ingest/deduplicator.hpp"
#include "ingest/row_encoder.hpp"

namespace tl::ingest {
namespace {

class SegmentEventEncoder final : public tama::EventEncoder {
 public:
  SegmentEventEncoder(storage::Writer& writer, SecretRegistry& secrets, const Settings& settings,
                      IngestCounters& counters)
      : writer_(writer),
        secrets_(secrets),
        counters_(counters),
        deduplicator_(settings),
        encoder_(settings, secrets) {
    deduplicator_.get_ignore_filter().load(writer.get_cursors());
  }

  std::string_view encode_missing_events(model::EventBatch& batch) override {
    deduplicator_.select_missing_events(
        {writer_.get_catalog(), adapters::kHooks.runtime, batch, state_, result_});
    MaskCounts mask_counts{};
    std::size_t secrets_version = 0;
    do {
      secrets_version = secrets_.get_version();
      rows_.reset(adapters::kHooks.runtime, nullptr);
      for (const model::Event& event : result_.events) encoder_.encode(event, batch, std::nullopt, rows_);
      mask_counts = encoder_.take_mask_counts();
      for (const FoundSecret& secret : encoder_.take_found_secrets())
        secrets_.add_secret(secret, adapters::kHooks.runtime, {});
    } while (secrets_.is_outdated(rows_.get_lines(), secrets_version));
    counters_ += {.event_count = result_.events.size(),
                  .written_bytes = rows_.get_lines().size(),
                  .mask_counts = mask_counts};
    return rows_.get_lines();
  }

 private:
  storage::Writer& writer_;
  SecretRegistry& secrets_;
  IngestCounters& counters_;
  Deduplicator deduplicator_;
  RowEncoder encoder_;
  DeduplicationState state_;
  DeduplicationResult result_;
  storage::RowBuffer rows_;
};

}  // namespace

void ingest_segments(std::span<const std::string> paths, storage::Writer& writer, SecretRegistry& secrets,
                     const Settings& settings, const tama::SegmentOptions& options, IngestReport& report) {
  IngestCounters& counters = report.counters_by_runtime[adapters::kHooks.runtime];
  SegmentEventEncoder encoder(writer, secrets, settings, counters);
  const tama::CommitReport result = tama::commit_segments(paths, writer, encoder, options);
  counters += {.file_count = result.committed_count,
               .skipped_count = result.unchanged_count,
               .failure_count = result.failed_paths.size()};
  report.failed_paths.append_range(result.failed_paths);
  report.retry_paths.append_range(result.retry_paths);
  for (const std::string& warning : result.warnings)
    report.warnings.push_back(mask_message(warning, settings.masking));
}

}  // namespace tl::ingest
