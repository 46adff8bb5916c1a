#include "operations/truncation_digest_verifier.hpp"

#include "base/error.hpp"
#include "base/path.hpp"
#include "operations/replay.hpp"

namespace tl::operations {

bool TruncationDigestVerifier::matches_source(const model::StoredRow& row, std::string_view partition_path) {
  SourceDigests* const source_digests =
      row.id ? find_source_digests(row, get_file_stem(partition_path)) : nullptr;
  if (source_digests == nullptr) return false;
  std::call_once(source_digests->compute_once, [&] { compute_digests(*source_digests); });
  const auto digest = source_digests->digests.find(*row.id);
  return digest != source_digests->digests.end() &&
         to_hex(digest->second) == row.extra["cut_digest"].get_text();
}

TruncationDigestVerifier::SourceDigests* TruncationDigestVerifier::find_source_digests(
    const model::StoredRow& row, std::string_view partition_stem) {
  std::call_once(list_sources_once_, [&] {
    for (adapters::Source& source :
         list_sources_and_segments({adapters::HomeEnvironment::from_environment(), settings_}).sources) {
      SourceDigests& source_digests = digests_by_partition_[get_source_partition_name(source, {})];
      if (source.adapter->should_partition_by_session) multi_session_sources_.push_back(&source_digests);
      source_digests.source = std::move(source);
    }
  });
  if (const auto entry = digests_by_partition_.find(partition_stem); entry != digests_by_partition_.end())
    return &entry->second;
  for (SourceDigests* const source_digests : multi_session_sources_) {
    if (get_source_partition_name(source_digests->source, row.session) == partition_stem)
      return source_digests;
  }
  return nullptr;
}

void TruncationDigestVerifier::compute_digests(SourceDigests& source_digests) const {
  // A marker can be longer than the secret that it replaces, but masking rarely doubles the size of a text.
  constexpr std::size_t kMinTruncatableBytes = mask::kMaxTextBytes / 2;
  adapters::ReaderWorkspace workspace;
  mask::Masker masker(settings_.masking);
  try {
    replay_source(source_digests.source, workspace, [&](const model::EventBatch& batch) {
      for (const model::Event& event : batch.events) {
        if (event.text.size() >= kMinTruncatableBytes)
          source_digests.digests.emplace(
              event.id,
              sha256(masker.mask(event.text, mask::kMaxTextBytes, {}, event.context).truncated_text));
      }
      return true;
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an unreadable source matches no row.
  }
}

}  // namespace tl::operations
