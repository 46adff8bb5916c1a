#include "mask/shell/output_lines.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"

namespace tl::mask::shell {
namespace {

/// The number of lines that are kept at each end of a long output.
constexpr std::size_t kEdgeLineCount = 100;

constexpr auto kClientLinePrefixes = std::to_array<std::string_view>({
    "Chunk ID: ",
    "Wall time",
    "Process exited ",
    "Process running ",
    "Original token count: ",  // Codex
    "Total output lines: ",
    "Script completed",
    "Exit code",
    "Shell cwd was reset",  // and Claude
    "Command: ",
    "Directory: ",
    "Error: (none)",
    "Stderr: (empty)",
    "Exit Code: ",
    "Signal: ",  // Gemini, Qwen
    "Background PIDs: ",
    "Process Group PGID: ",  //
    "[Process exited ",
    "Command exited ",
    "Command failed ",
    "(End of file",  // the others
});

std::string_view trim_blanks(std::string_view line) {
  return slice(line, kBlank.skip(line, 0), kBlank.skip_back(line, line.size()));
}

bool is_client_line(std::string_view line) {
  const bool is_tag = line.starts_with('<') && line.ends_with('>');
  const bool is_file_header = line.starts_with('[') && line.ends_with(']') && line.contains('#');
  return is_tag || is_file_header || std::ranges::any_of(kClientLinePrefixes, [&](std::string_view prefix) {
           return has_at(line, 0, prefix);
         });
}

/// Removes `1→`, `1\t`, and, from line `line_number` only, the prefixes `1:`, `1|` and `1. `.
std::string_view remove_line_number(std::string_view line, std::size_t line_number) {
  const std::size_t number_end = kDigit.skip(line, 0, 6);
  if (number_end == 0) return line;
  const bool is_in_sequence =
      parse_integer(line.substr(0, number_end)) == static_cast<std::int64_t>(line_number);
  if (is_in_sequence && (number_end == line.size() || line.substr(number_end) == ".")) return {};
  for (const std::string_view separator : {"→", "\t", ":", "|", " |", ". "}) {
    if (has_at(line, number_end, separator) && (is_in_sequence || separator == "→" || separator == "\t"))
      return trim_blanks(line.substr(number_end + separator.size()));
  }
  return line;
}

class LineCollector {
 public:
  void add_text(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = take_line(text);
      if (line.starts_with("<system-reminder>")) break;
      const std::string_view content = unwrap_json(line);
      for (std::size_t begin = 0, end = 0; begin < content.size(); begin = end + 1) {
        end = kNotNewline.skip(content, begin);
        add_line(trim_blanks(slice(content, begin, end)));
      }
    }
  }

  std::vector<std::string_view> take_lines() && {
    if (lines_.size() > 2 * kEdgeLineCount)
      lines_.erase(lines_.begin() + kEdgeLineCount, lines_.end() - kEdgeLineCount);
    return std::move(lines_);
  }

 private:
  /// Returns the string in which a JSON object holds a command's output, or `line` if there is none. Quotes
  /// inside the string are sentinel bytes.
  static std::string_view unwrap_json(std::string_view line) {
    if (!line.starts_with("{\"")) return line;
    for (const std::string_view key : {"\"output\":", "\"stdout\":"}) {
      const std::size_t key_position = line.find(key);
      if (key_position == std::string_view::npos) continue;
      const std::size_t quote_position = kBlank.skip(line, key_position + key.size());
      if (get_char(line, quote_position) == '"')
        return slice(line, quote_position + 1, line.find('"', quote_position + 1));
    }
    return line;
  }

  void add_line(std::string_view line) {
    if (lines_.empty() && starts_with_any(line, {"Output:", "Stdout:"})) line = trim_blanks(line.substr(7));
    if (line.empty() || is_client_line(line)) return;
    line = remove_line_number(line, ++line_number_);
    if (!line.empty()) lines_.push_back(line);
  }

  std::vector<std::string_view> lines_;
  std::size_t line_number_ = 0;
};

}  // namespace

std::vector<std::string_view> split_output_lines(std::string_view output) {
  LineCollector collector;
  collector.add_text(output);
  return std::move(collector).take_lines();
}

}  // namespace tl::mask::shell
