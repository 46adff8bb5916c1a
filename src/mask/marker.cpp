#include "mask/marker.hpp"

#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "mask/chars.hpp"
#include "mask/entropy.hpp"

namespace tl::mask {

std::size_t get_marker_size(std::string_view text) {
  if (!text.starts_with(kMarkerPrefix)) return 0;
  const std::size_t length_begin = kLower.skip(text, kMarkerPrefix.size(), 10) + 1;
  const std::size_t fingerprint_begin = kDigit.skip(text, length_begin, 20) + 1;
  const std::size_t close_position = kHex.skip(text, fingerprint_begin, 8);
  // Some legacy (0.x) versions also wrote the class "credential".
  const bool is_known_class =
      is_one_of(slice(text, kMarkerPrefix.size(), length_begin - 1),
                {kMarkerClassNames[0], kMarkerClassNames[1], kMarkerClassNames[2], "credential"});
  const bool is_well_formed =
      get_char(text, length_begin - 1) == ':' && fingerprint_begin > length_begin + 1 &&
      get_char(text, fingerprint_begin - 1) == ':' && close_position == fingerprint_begin + 8 &&
      get_char(text, close_position) == ']';
  return is_known_class && is_well_formed ? close_position + 1 : 0;
}

std::size_t rewind_to_marker_start(std::string_view text, std::size_t position) {
  const std::string_view preceding_text = slice_before(text, position, kMaxMarkerBytes);
  const std::size_t bracket_offset = preceding_text.rfind('[');
  if (bracket_offset == std::string_view::npos) return position;
  const std::size_t begin = position - preceding_text.size() + bracket_offset;
  return begin + get_marker_size(text.substr(begin)) > position ? begin : position;
}

std::array<char, 8> append_marker(std::string& out, MarkerClass marker_class, std::string_view value) {
  out.append(kMarkerPrefix).append(kMarkerClassNames[std::to_underlying(marker_class)]).push_back(':');
  append_integer(out, static_cast<std::int64_t>(count_characters(value)));
  out.push_back(':');
  const Sha256 digest = is_unguessable(value) ? sha256(value) : Sha256{};
  std::array<char, 8> fingerprint{};
  append_hex(out, std::span(digest).first(fingerprint.size() / 2));
  out.copy(fingerprint.data(), fingerprint.size(), out.size() - fingerprint.size());
  out.push_back(']');
  return fingerprint;
}

}  // namespace tl::mask
