#include "mask/truncation.hpp"

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/known/lake_secrets.hpp"
#include "mask/marker.hpp"

namespace tl::mask {

std::size_t find_truncation_point(std::string_view text, std::size_t position) {
  while (position > 0 && is_continuation_byte(get_char(text, position))) --position;
  const std::size_t run_begin = kRunChars.skip_back(text, position, LakeSecrets::kMaxLength);
  const std::size_t run_end = kRunChars.skip(text, position, LakeSecrets::kMaxLength);
  if (run_end > position && LakeSecrets::can_match(slice(text, run_begin, run_end))) position = run_begin;
  return rewind_to_marker_start(text, position);
}

std::size_t measure_with_masked_values(std::string_view text, std::size_t max_bytes) {
  constexpr std::string_view kPrefix = "[masked:assignment:";
  for (std::size_t begin = text.find(kPrefix); begin < max_bytes && begin < text.size();
       begin = text.find(kPrefix, begin + 1)) {
    const std::size_t marker_size = get_marker_size(text.substr(begin));
    const std::size_t length_begin = begin + kPrefix.size();
    const auto length = static_cast<std::size_t>(
        parse_integer(slice(text, length_begin, kDigit.skip(text, length_begin))).value_or(0));
    if (marker_size == 0 || length <= marker_size) continue;
    if (length > max_bytes - begin) return begin;
    max_bytes -= length - marker_size;
  }
  return std::min(max_bytes, text.size());
}

}  // namespace tl::mask
