#include "ingest/secrets/prefilter.hpp"

#include "mask/chars.hpp"
#include "mask/masker.hpp"

namespace tl::ingest {
namespace {

// Short literals are sampled by short grams, many of which occur in any text, so they get their own set.
constexpr std::size_t kMinLongBytes = 12;

bool has_truncated_row(std::string_view lines) {
  constexpr std::size_t kMinTruncatedRowBytes = mask::kMaxTextBytes / 2;
  for (std::size_t begin = 0, end = 0; begin + kMinTruncatedRowBytes < lines.size(); begin = end + 1) {
    end = std::min(lines.find('\n', begin), lines.size());
    if (end - begin > kMinTruncatedRowBytes && mask::slice(lines, begin, end).contains(R"("cut_digest":)"))
      return true;
  }
  return false;
}

}  // namespace

std::string_view get_invariant_part(std::string_view secret) {
  std::string_view longest_part;
  for (std::size_t begin = 0; begin < secret.size(); ++begin) {
    const std::size_t end = mask::kUrlUnreserved.skip(secret, begin);
    if (end - begin > longest_part.size()) longest_part = mask::slice(secret, begin, end);
    begin = end;
  }
  return longest_part;
}

SecretPrefilter::SecretPrefilter(std::span<const std::string_view> secrets, TruncatedRows truncated_rows)
    : truncated_rows_(truncated_rows) {
  for (const std::string_view secret : secrets) {
    const std::string_view literal = get_invariant_part(secret);
    selects_all_lines_ |= literal.empty();
    if (!literal.empty()) (literal.size() < kMinLongBytes ? short_literals_ : long_literals_).add(literal);
  }
}

bool SecretPrefilter::may_change(std::string_view lines) const {
  return selects_all_lines_ || long_literals_.occurs_in(lines) || short_literals_.occurs_in(lines) ||
         (truncated_rows_ == TruncatedRows::select && has_truncated_row(lines));
}

}  // namespace tl::ingest
