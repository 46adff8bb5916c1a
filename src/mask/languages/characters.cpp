#include "mask/languages/characters.hpp"

#include <utf8proc.h>

#include <utility>

namespace tl::mask::languages {
namespace {

/// Each character of a string folds to the code point beside it. Unicode has no decomposition for these.
constexpr auto kCharReplacements = std::to_array<std::pair<std::u32string_view, char32_t>>({
    {U"\u00A0\u2009\u200B\u200C\u200E\u200F\u202F\u3000ـ", ' '},
    {U"«»‘’‚“”„‹›「」『』【】《》", '"'},
    {U"‐‑‒–—―־", '-'},
    {U"→⇒", '='},
    {U"、،", ','},
    {U"。।۔", '.'},
    {U"؟", '?'},
    {U"ı", 'i'},
    {U"łŁ", 'l'},
    {U"øØ", 'o'},
    {U"đĐ", 'd'},
    {U"یى", U'ي'},
    {U"ک", U'ك'},
    {U"ة", U'ه'},
});

/// Folds the code points below U+3100.
class FoldTable {
 public:
  FoldTable() {
    for (std::size_t i = 0; i < table_.size(); ++i) {
      const bool has_decomposition = (i >= 0xC0 && i < 0x630) || (i >= 0x1E00 && i < 0x1F00);
      table_[i] = has_decomposition ? compute_base_letter(i) : static_cast<char16_t>(i);
    }
    for (const auto& [sources, replacement] : kCharReplacements) {
      for (const char32_t source : sources) table_[source] = static_cast<char16_t>(replacement);
    }
  }

  [[nodiscard]] char32_t fold(char32_t c) const {
    if (c < table_.size()) return table_[c];
    constexpr char32_t kFullWidthOffset = 0xFEE0;
    return c > 0xFF00 && c < 0xFF5F ? to_lower(static_cast<char>(c - kFullWidthOffset)) : c;
  }

 private:
  static char16_t compute_base_letter(std::size_t code_point) {
    std::array<utf8proc_int32_t, 8> parts{};
    utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code_point), parts.data(), parts.size(),
                            static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD), nullptr);
    return static_cast<char16_t>(parts[0]);
  }

  std::array<char16_t, 0x3100> table_{};
};

}  // namespace

FoldedChar read_non_ascii_char(std::string_view text, std::size_t position) {
  static const FoldTable fold_table;
  const auto lead = static_cast<std::uint8_t>(text[position]);
  const auto get_payload = [&](std::size_t offset) { return get_char(text, position + offset) & 0x3FU; };
  if (lead >= 0xC0 && lead < 0xE0)
    return {fold_table.fold((lead & 0x1FU) << 6 | get_payload(1)), position + 2};
  if (lead >= 0xE0 && lead < 0xF0)
    return {fold_table.fold((lead & 0xFU) << 12 | get_payload(1) << 6 | get_payload(2)), position + 3};
  if (lead >= 0xF8) return {kNewline(text[position]) ? U'\n' : U'"', position + 1};
  // No vocabulary entry is outside the Basic Multilingual Plane.
  return {U'\uFFFD', position + (lead >= 0xF0 ? 4 : 1)};
}

}  // namespace tl::mask::languages
