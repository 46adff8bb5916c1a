#pragma once

#include <span>
#include <string_view>

#include "base/literal_set.hpp"

namespace tl::ingest {

/// Returns the longest part of `secret` that neither JSON escaping nor percent encoding changes.
std::string_view get_invariant_part(std::string_view secret);

/// Selects the partition lines that masking some secrets may change, without parsing them.
class SecretPrefilter {
 public:
  /// A truncated row's digest must be replaced once its session has a secret.
  enum class TruncatedRows { ignore, select };

  SecretPrefilter(std::span<const std::string_view> secrets, TruncatedRows truncated_rows);
  [[nodiscard]] bool may_change(std::string_view lines) const;

 private:
  TruncatedRows truncated_rows_;
  LiteralSet short_literals_, long_literals_;
  bool selects_all_lines_ = false;
};

}  // namespace tl::ingest
