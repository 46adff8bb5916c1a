#pragma once

#include <optional>
#include <string>

#include "model/stored_row.hpp"
#include "operations/merge/merge.hpp"
#include "operations/migrate/legacy_duplicate_matcher.hpp"
#include "operations/row_masker.hpp"
#include "storage/catalog/catalog.hpp"

namespace tl::operations {

/// Selects the rows of the source lake to merge, and adjusts their masking, `seq` and token usage. Does not
/// modify the catalog.
class MergeFilter {
 public:
  MergeFilter(storage::Catalog& catalog, LegacyDuplicateMatcher& duplicate_matcher,
              const mask::MaskingConfig& additions, MergeResult& result)
      : catalog_(catalog),
        duplicate_matcher_(duplicate_matcher),
        masker_(additions),
        usage_key_masker_(additions),
        result_(result) {}

  /// Each function returns the line to append, or `std::nullopt` to skip the input. Pass all `adopted` ledger
  /// records first, then the rows in file order.
  std::optional<std::string> filter_adopted_record(json::Value record, Key id);
  std::optional<std::string> filter_row(const model::StoredRow& source_row, std::string_view line);

 private:
  /// Running token totals for one usage key: of the source rows read so far, and of the destination lake
  /// including merged rows.
  struct UsageTotals {
    model::Usage source_usage, destination_usage;
    bool is_loaded = false;
  };

  bool register_event_id(Key id);
  UsageTotals& get_usage_totals(std::string_view runtime, std::string_view key);
  std::optional<std::uint64_t> compute_destination_seq(const model::StoredRow& row);

  storage::Catalog& catalog_;
  LegacyDuplicateMatcher& duplicate_matcher_;
  RowMasker masker_;
  mask::Masker usage_key_masker_;
  MergeResult& result_;
  json::Parser parser_;
  KeyMap<bool> added_ids_;
  KeyMap<UsageTotals> usage_totals_;
  std::map<storage::ThreadKey, std::uint64_t> seq_shifts_;
};

}  // namespace tl::operations
