#include "mask/key_blocks.hpp"

#include "mask/chars.hpp"
#include "mask/entropy.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kPrivateKeyRule{MarkerClass::entropy, "private-key", RulePriority::provider};
constexpr CharSet kNotBase64 = ~kBase64;
/// Limits the text between body lines: line numbers, file names and diff signs from tools, and quotes in
/// source code.
constexpr std::size_t kMaxLinePrefixBytes = 200;
constexpr std::size_t kMaxHeaderBytes = 48;
constexpr std::size_t kMaxHeaderLines = 12;
constexpr std::size_t kMinBodyLineBytes = 16;
constexpr std::size_t kMaxPuttyPublicKeyBytes = 2048;
constexpr CharSet kLineSuffixChars = kQuote + kBlank + ",;+\\)$";

bool is_private_key_header(std::string_view text, std::size_t end) {
  const std::string_view preceding_text = slice_before(text, end, kMaxHeaderBytes);
  if (preceding_text.ends_with("PuTTY-User-Key")) return true;
  return (preceding_text.ends_with("PRIVATE KEY") || preceding_text.ends_with("SECRET KEY") ||
          preceding_text.ends_with("Static key")) &&
         preceding_text.contains("BEGIN ") &&
         !preceding_text.substr(preceding_text.rfind("BEGIN ")).contains('-');
}

/// Returns the start of the next line after `end`, skipping string literal punctuation. Returns the text size
/// if no whitespace separates the two.
std::size_t find_next_body_line(std::string_view text, std::size_t end) {
  constexpr static CharSet kLineSeparatorChars = kLineSuffixChars + kNewline;
  const std::size_t line_begin = kLineSeparatorChars.skip(text, end, kMaxLinePrefixBytes);
  return kWhitespace.matches_any(slice(text, end, line_begin)) ? line_begin : text.size();
}

bool is_key_body_line(std::string_view base64_text) {
  if (base64_text.size() < kMinBodyLineBytes || !kUpper.matches_any(base64_text)) return false;
  return compute_entropy_stats(base64_text).entropy_score >
         (is_mixed_case(base64_text) ? -static_cast<int>(base64_text.size()) / 2 : 8);
}

}  // namespace

std::string_view find_short_last_line(std::string_view text, std::size_t end) {
  if (text[end - 1] == '=') return {};
  const std::size_t begin = find_next_body_line(text, end);
  std::string_view line = slice(text, begin, kNotNewline.skip(text, begin, kMaxLinePrefixBytes));
  const std::string_view following_text =
      slice(text, find_next_body_line(text, begin + line.size()), text.size()).substr(0, kMaxLinePrefixBytes);
  const bool is_followed_by_footer =
      following_text.contains("---END ") || following_text.contains("Private-MAC");
  const std::size_t footer_position = line.find("-----END ");
  if (footer_position != std::string_view::npos && kNewline.matches_any(slice(text, end, begin))) return {};
  line = line.substr(0, footer_position);
  // Truncate `line` at the end of the enclosing JSON string.
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (can_close_json_string(line, i)) line = line.substr(0, i);
  }
  const std::size_t padding_end = kLineSuffixChars.skip_back(line, line.size());
  const std::size_t padding_begin = kBase64Padding.skip_back(line, padding_end, 2);
  const std::size_t base64_begin = kBase64.skip_back(line, padding_begin);
  const std::string_view base64_text = slice(line, base64_begin, padding_end);
  if (base64_begin == padding_begin || kDigit.matches_all(base64_text) ||
      get_char(line, base64_begin - 1) == '=')
    return {};
  // If a string literal closed after `end`, the line must start a new literal.
  if (kDoubleQuote.matches_any(slice(text, end, begin)) &&
      !kDoubleQuote(get_char(text, begin + base64_begin - 1)))
    return {};
  const bool is_empty_assignment =
      base64_text.size() > 4 && kConstantNameChars.matches_all(slice(line, base64_begin, padding_begin));
  const bool is_padded = padding_begin < padding_end && base64_text.size() % 4 <= 1 && !is_empty_assignment;
  const bool has_high_entropy = base64_text.size() >= 8 && is_mixed_case(base64_text) &&
                                compute_entropy_stats(base64_text).entropy_score > -4;
  return is_followed_by_footer || footer_position != std::string_view::npos || is_padded || has_high_entropy
             ? base64_text
             : "";
}

std::size_t find_private_key(std::string_view text, std::size_t end, SecretFindings& findings) {
  if (!is_private_key_header(text, end)) return end;
  // A PuTTY file has the public key first; skip to `Private-Lines`.
  if (slice_before(text, end, 3) == "Key") {
    const std::size_t private_lines_offset =
        slice(text, end, end + kMaxPuttyPublicKeyBytes).find("Private-Lines");
    if (private_lines_offset != std::string_view::npos) end += private_lines_offset;
  }
  const std::size_t initial_finding_count = findings.size();
  std::size_t body_end = end;
  const auto add_body_range = [&](std::size_t begin, std::size_t range_end) {
    if (findings.size() > initial_finding_count && !kDoubleQuote.matches_any(slice(text, body_end, begin))) {
      findings.back().end = range_end;
    } else {
      findings.push_back({begin, range_end, kPrivateKeyRule});
    }
    body_end = range_end;
  };
  // Headers such as Proc-Type can precede the body, so only the first gap may span many lines.
  std::size_t max_gap_lines = kMaxHeaderLines;
  std::size_t position = end;
  while (position < text.size() && position - body_end < max_gap_lines * kMaxLinePrefixBytes) {
    const std::size_t begin = kNotBase64.skip(text, position, kMaxLinePrefixBytes);
    position = kBase64Padding.skip(text, kBase64.skip(text, begin), 2);
    const std::string_view base64_text = slice(text, begin, position);
    if (base64_text == "END" || base64_text == "BEGIN" || base64_text == "PuTTY") break;
    if (!is_key_body_line(base64_text)) continue;
    const std::string_view gap = slice(text, body_end, begin);
    if (kNewline.count(gap) - std::ranges::count(gap, '\r') > max_gap_lines) break;
    add_body_range(begin, position);
    max_gap_lines = 2;
  }
  if (findings.size() == initial_finding_count) return end;
  if (const std::string_view last_line = find_short_last_line(text, body_end); !last_line.empty()) {
    const auto begin = static_cast<std::size_t>(last_line.data() - text.data());
    add_body_range(begin, begin + last_line.size());
  }
  return body_end;
}

}  // namespace tl::mask
