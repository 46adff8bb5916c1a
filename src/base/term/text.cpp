#include "base/term/text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <vector>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::term {
namespace {

constexpr std::string_view kEllipsis = "…";

bool is_control(char32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7F && code_point <= 0x9F);
}

// Bidirectional formatting characters, and the line and paragraph separators.
bool is_layout_control(char32_t code_point) {
  return code_point == 0x061C || code_point == 0x200E || code_point == 0x200F ||
         (code_point >= 0x2028 && code_point <= 0x202E) || (code_point >= 0x2066 && code_point <= 0x2069);
}

// A user-perceived character, such as a letter with combining marks, a flag or a joined emoji.
struct GraphemeCluster {
  std::size_t bytes = 0;
  std::size_t width = 0;
};

std::vector<GraphemeCluster> split_graphemes(std::string_view line) {
  constexpr utf8proc_int32_t kEmojiVariationSelector = 0xFE0F;
  std::vector<GraphemeCluster> clusters;
  utf8proc_int32_t state = 0;
  for (utf8proc_int32_t previous_code_point = 0; !line.empty();) {
    const std::size_t previous_size = line.size();
    const auto code_point = static_cast<utf8proc_int32_t>(take_character(line));
    if (clusters.empty() || utf8proc_grapheme_break_stateful(previous_code_point, code_point, &state))
      clusters.emplace_back();
    GraphemeCluster& cluster = clusters.back();
    cluster.bytes += previous_size - line.size();
    const std::size_t width = code_point == kEmojiVariationSelector ? 2 : utf8proc_charwidth(code_point);
    cluster.width = std::min<std::size_t>(2, cluster.width + width);
    previous_code_point = code_point;
  }
  return clusters;
}

// Returns the byte count of the leading `clusters` that fit in `max_width` columns together with an ellipsis.
std::size_t count_fitting_bytes(const std::vector<GraphemeCluster>& clusters, std::size_t max_width) {
  std::size_t bytes = 0;
  std::size_t used_width = 1;
  for (const GraphemeCluster& cluster : clusters) {
    used_width += cluster.width;
    if (used_width > max_width) break;
    bytes += cluster.bytes;
  }
  return bytes;
}

}  // namespace

std::string escape_control_characters(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  while (!text.empty()) {
    const auto* const printable_end =
        std::ranges::find_if(text, [](unsigned char c) { return c < 0x20 || c > 0x7E; });
    escaped.append(text.begin(), printable_end);
    text.remove_prefix(printable_end - text.begin());
    if (text.empty()) break;
    const char32_t code_point = take_character(text);
    if (code_point == '\r' && text.starts_with('\n')) continue;
    if (is_layout_control(code_point)) {
      escaped += tl::format("\\u{:04x}", static_cast<unsigned>(code_point));
    } else if (is_control(code_point) && code_point != '\n' && code_point != '\t') {
      escaped += tl::format("\\x{:02x}", static_cast<unsigned>(code_point));
    } else {
      append_character(escaped, code_point);
    }
  }
  return escaped;
}

std::string to_single_line(std::string_view text) {
  std::string line;
  for (const char c : text) {
    if (!std::string_view(" \t\r\n").contains(c)) {
      line += c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return escape_control_characters(line);
}

std::size_t get_display_width(std::string_view line) {
  if (is_ascii(line)) return line.size();
  std::size_t width = 0;
  for (const GraphemeCluster& cluster : split_graphemes(line)) width += cluster.width;
  return width;
}

std::string truncate_end(std::string_view line, std::size_t max_width) {
  if (get_display_width(line) <= max_width) return std::string(line);
  return max_width == 0
             ? ""
             : concat({line.substr(0, count_fitting_bytes(split_graphemes(line), max_width)), kEllipsis});
}

std::string truncate_start(std::string_view line, std::size_t max_width) {
  if (get_display_width(line) <= max_width) return std::string(line);
  std::vector<GraphemeCluster> clusters = split_graphemes(line);
  std::ranges::reverse(clusters);
  return max_width == 0
             ? ""
             : concat({kEllipsis, line.substr(line.size() - count_fitting_bytes(clusters, max_width))});
}

std::string format_thousands(std::int64_t number) {
  std::string digits = std::to_string(number);
  const std::size_t sign_size = number < 0 ? 1 : 0;
  for (std::size_t end = digits.size(); end > sign_size + 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_local_time(Millis time) {
  const std::time_t seconds = time / kSecond;
  std::tm calendar_time{};
  ::localtime_r(&seconds, &calendar_time);
  std::array<char, 32> text;
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &calendar_time)};
}

std::string render_bar(double fraction, std::size_t width) {
  static constexpr std::array kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  if (std::isnan(fraction) || fraction <= 0 || width == 0) return "";
  auto eighths = std::max(1L, std::lround(std::min(fraction, 1.0) * static_cast<double>(width) * 8));
  std::string bar_text;
  for (; eighths >= 8; eighths -= 8) bar_text += "█";
  return bar_text + kEighths[eighths];
}

}  // namespace tl::term
