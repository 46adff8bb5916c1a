#include "operations/migrate/hit_upgrade.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/known/lake_secrets.hpp"
#include "mask/marker.hpp"
#include "model/hit_list.hpp"

namespace tl::operations {
namespace {

constexpr std::size_t kContextBytes = 400;

// Hexadecimal, so that only a name or a position can cause it to be masked.
std::string make_substitute(std::size_t length) {
  std::string value;
  while (value.size() < length) value += to_hex(sha256(value));
  return value.substr(0, length);
}

void upgrade_hit(mask::MaskHit& hit, std::string_view text, mask::Masker& masker) {
  const std::size_t suffix_begin = text.find(concat({":", hit.get_fingerprint(), "]"}));
  if (suffix_begin == std::string_view::npos) return;
  const std::size_t begin = mask::rewind_to_marker_start(text, suffix_begin);
  const std::size_t end = begin + mask::get_marker_size(text.substr(begin));
  const auto length = static_cast<std::size_t>(
      parse_integer(mask::slice(text, mask::kDigit.skip_back(text, suffix_begin), suffix_begin)).value_or(0));
  if (end == begin || mask::LakeSecrets::make_id(hit.get_fingerprint(), length) == 0) return;

  const std::string substitute = make_substitute(length);
  const std::string excerpt = to_valid_utf8(
      concat({mask::slice_before(text, begin, kContextBytes), substitute, text.substr(end, kContextBytes)}));
  const mask::KnownSecrets no_known_secrets;
  const mask::MaskResult result = masker.mask(excerpt, SIZE_MAX, {}, {}, &no_known_secrets);
  const auto value = std::ranges::find(result.values, substitute);
  if (value == result.values.end()) return;
  hit.length = length;
  hit.confidence = mask::Confidence::high;
  hit.scope = mask::Scope::lake;
  hit.has_symbols = true;  // Unknown, and this search finds every value.
}

}  // namespace

void upgrade_hits(const model::StoredRow& row, mask::Masker& masker, RowPatch& patch) {
  if (row.is_legacy) return;  // Its fingerprints also cover the name.
  model::HitList hits;
  for (const json::Value stored_hit : row.extra["masked"].get_items()) {
    mask::MaskHit hit = model::parse_hit(stored_hit);
    if (hit.length == 0 && hit.marker_class == mask::MarkerClass::assignment)
      upgrade_hit(hit, row.fields["text"].get_text(), masker);
    hits.add(hit);
  }
  if (!hits.empty()) patch.extra["masked"] = hits.to_json();
}

}  // namespace tl::operations
