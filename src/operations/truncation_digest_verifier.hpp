#pragma once

#include <map>
#include <mutex>
#include <string>

#include "adapters/source_locator.hpp"
#include "model/stored_row.hpp"

namespace tl::operations {

/// Validates `cut_digest` values against the sources. Text beyond `mask::kMaxTextBytes` is stored only as a
/// digest, so only the source shows whether the digest covers an unmasked secret. Each source is read once,
/// on first use. Thread-safe.
class TruncationDigestVerifier {
 public:
  explicit TruncationDigestVerifier(const Settings& settings) : settings_(settings) {}

  /// Returns true if masking the source event of `row` with the current rules reproduces the row's
  /// `cut_digest`. `partition_path` is the file that contains `row`.
  bool matches_source(const model::StoredRow& row, std::string_view partition_path);

 private:
  struct SourceDigests {
    adapters::Source source;
    std::once_flag compute_once;
    std::map<Key, Sha256> digests;
  };

  SourceDigests* find_source_digests(const model::StoredRow& row, std::string_view partition_stem);
  void compute_digests(SourceDigests& source_digests) const;

  const Settings& settings_;
  std::once_flag list_sources_once_;
  std::map<std::string, SourceDigests, std::less<>> digests_by_partition_;
  std::vector<SourceDigests*> multi_session_sources_;
};

}  // namespace tl::operations
