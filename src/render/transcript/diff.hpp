#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/term/terminal.hpp"
#include "render/transcript/align.hpp"
#include "render/transcript/transcript.hpp"

namespace tl::transcript {

enum class ComparisonScope { behaviour, actions };

struct Comparison {
  enum class Change { same, changed, removed, added };

  /// A row of the side-by-side diff. `indexes` refers to `a.entries` and `b.entries`.
  struct AlignedRow {
    Change change;
    IndexPair indexes;
  };

  ComparisonScope scope{};
  Transcript a, b;  ///< Reduced to the entries and fields that `scope` compares.
  std::vector<AlignedRow> rows;
  std::size_t first_divergence = 0;  ///< Index of the first row that is not `same`, or `rows.size()`.

  [[nodiscard]] bool is_equal() const { return first_divergence == rows.size(); }
  [[nodiscard]] std::size_t count_rows(Change change) const;
};

/// Throws `Error` if `a` and `b` have different rule versions, or if only one is public.
Comparison compare_transcripts(Transcript a, Transcript b, ComparisonScope scope);

/// Formats the first divergence, each difference with its context rows, and a summary.
std::string format_comparison_text(const Comparison& comparison, std::string_view name_a,
                                   std::string_view name_b, const term::Terminal& terminal);

enum class RowSelection { differences, all_rows };
std::string format_comparison_json(const Comparison& comparison,
                                   RowSelection selection = RowSelection::differences);

}  // namespace tl::transcript
