// Transcript text is either placed in a code fence that it cannot close, or escaped so that it cannot start a
// tag, link, image, fence or heading. Emphasis, lists, tables and plain code spans are preserved.
#include <algorithm>

#include "base/term/text.hpp"
#include "base/text.hpp"
#include "render/export/export.hpp"
#include "render/export/summary.hpp"
#include "render/transcript/public_view.hpp"

namespace tl::exports {
namespace {

using transcript::Step;

// Includes `{` and `$`, which start templates in site generators and math formulas.
bool is_markup_character(char c) {
  switch (c) {
    case '<':
    case '[':
    case '&':
    case '\\':
    case '`':
    case '~':
    case '{':
    case '$': return true;
    default: return false;
  }
}

std::size_t count_leading(std::string_view text, char character) {
  return std::min(text.find_first_not_of(character), text.size());
}

// Returns the size of the code span at the start of `text`, or 0 if it would be unsafe when parsed as plain
// text.
std::size_t measure_safe_code_span(std::string_view text) {
  const auto end =
      std::find_if(text.begin() + 1, text.end(), [](char c) { return is_markup_character(c) && c != '&'; });
  return end != text.end() && *end == '`' && end != text.begin() + 1 ? end - text.begin() + 1 : 0;
}

void append_escaped_line(std::string& out, std::string_view line) {
  const std::size_t text_offset = line.find_first_not_of(" \t");
  const std::size_t marker_offset = line.find_first_not_of(" \t>*+-.)0123456789");
  const bool is_heading_underline =
      text_offset != std::string_view::npos && line.find_first_not_of(" \t=-") == std::string_view::npos;
  const std::size_t heading_offset = is_heading_underline ? text_offset
                                     : marker_offset != std::string_view::npos && line[marker_offset] == '#'
                                         ? marker_offset
                                         : std::string_view::npos;
  std::size_t copied_size = 0;
  for (std::size_t offset = 0; offset < line.size(); ++offset) {
    if (!is_markup_character(line[offset]) && offset != heading_offset) continue;
    if (const std::size_t span_size = line[offset] == '`' ? measure_safe_code_span(line.substr(offset)) : 0) {
      offset += span_size - 1;
      continue;
    }
    out += line.substr(copied_size, offset - copied_size);
    const std::string_view entity = line[offset] == '<' ? "&lt;" : line[offset] == '&' ? "&amp;" : "";
    out += get_non_empty(entity, "\\");
    copied_size = entity.empty() ? offset : offset + 1;
  }
  out += line.substr(copied_size);
}

void append_code_block(std::string& out, std::string_view text) {
  std::size_t max_backtick_count = 2;
  for (std::size_t offset = 0, size = 0;
       (offset = text.find('`', offset + size)) != std::string_view::npos;) {
    size = count_leading(text.substr(offset), '`');
    max_backtick_count = std::max(max_backtick_count, size);
  }
  if (!out.ends_with("\n\n")) out += '\n';
  out.append(max_backtick_count + 1, '`').append("text\n").append(text);
  if (!out.ends_with('\n')) out += '\n';
  out.append(max_backtick_count + 1, '`') += "\n\n";
}

// Regenerates the code fences in `text` without their language tags, some of which a viewer would execute.
void append_prose(std::string& out, std::string_view text, std::string_view line_prefix) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::size_t fence_length = count_leading(trim(line), '`');
    if (fence_length < 3 || trim(line).substr(fence_length).contains('`')) {
      out += line_prefix;
      append_escaped_line(out, line);
      out += '\n';
      continue;
    }
    const std::string_view code = text;
    std::size_t size = 0;
    while (!text.empty()) {
      const std::string_view code_line = trim(take_line(text));
      if (code_line.size() >= fence_length && count_leading(code_line, '`') == code_line.size()) break;
      size = code.size() - text.size();
    }
    append_code_block(out, code.substr(0, size));
  }
  if (!out.ends_with("\n\n")) out += '\n';
}

void append_inline_text(std::string& out, std::string_view text) {
  append_escaped_line(out, term::to_single_line(text));
}

void append_markdown_step(std::string& out, const Step& step) {
  const bool is_turn =
      step.has_type("user") || step.has_type("assistant") || step.has_type(transcript::kSubAgentEventType);
  out += !is_turn ? "**" : step.has_type("user") ? "## " : "### ";
  for (int level = 0; level < step.depth; ++level) out += "› ";
  append_inline_text(out, trim(make_heading(step)));
  if (!is_turn) out += "**";
  if (const std::string annotations = format_annotations(step); !annotations.empty())
    append_inline_text(out += " · ", annotations);
  out += "\n\n";
  const std::string text = format_step_text(step);
  if (text.empty()) return;
  is_prose(step) ? append_prose(out, text, step.has_type("assistant") ? "" : "> ")
                 : append_code_block(out, text);
}

}  // namespace

std::string render_markdown(const transcript::AgentRun& run) {
  std::string out = reserve_output_buffer(run) + "# ";
  append_inline_text(out, make_title(run));
  out += "\n\n";
  for (const auto& [name, value] : make_header_fields(run)) {
    append_inline_text(out += concat({"- **", name, ":** "}), value);
    out += '\n';
  }
  out += '\n';
  if (run.is_public) out += concat({"This is a public view. ", transcript::format_omission_notice(), "\n\n"});
  for (const Step& step : run.steps) {
    if (!step.is_incidental) append_markdown_step(out, step);
  }
  out.pop_back();
  return out;
}

}  // namespace tl::exports
