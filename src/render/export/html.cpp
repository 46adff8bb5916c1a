#include <openssl/evp.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/resource.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/export/export.hpp"
#include "render/export/summary.hpp"
#include "render/transcript/public_view.hpp"

namespace tl::exports {
namespace {

using transcript::Step;

constexpr std::size_t kMaxPreviewCharacters = 140;

// Escapes `text` for element content. Quotes need no escaping, because transcript text is never put in an
// attribute.
void append_escaped_text(std::string& out, std::string_view text) {
  while (true) {
    const auto special = std::ranges::find_if(text, [](char c) { return c == '<' || c == '>' || c == '&'; });
    out.append(text.begin(), special);
    if (special == text.end()) return;
    out += *special == '<' ? "&lt;" : *special == '>' ? "&gt;" : "&amp;";
    text = {special + 1, text.end()};
  }
}

void append_element(std::string& out, std::string_view start_tag, std::string_view text) {
  if (text.empty()) return;
  // HTML parsers drop a newline that directly follows `<pre>`.
  out.append("<").append(start_tag) += start_tag == "pre" ? ">\n" : ">";
  append_escaped_text(out, text);
  out.append("</").append(start_tag.substr(0, start_tag.find(' '))) += '>';
}

std::string compute_base64_sha256(std::string_view text) {
  const Sha256 digest = sha256(text);
  std::array<unsigned char, 45> encoded{};
  return {encoded.begin(), encoded.begin() + EVP_EncodeBlock(encoded.data(), digest.data(), digest.size())};
}

void append_head(std::string& out, const transcript::AgentRun& run) {
  const std::string_view style = *find_resource("data/export.css");
  out += tl::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>{}</style>
)",
                    compute_base64_sha256(style), style);
  const std::string title = term::to_single_line(make_title(run));
  append_element(out, "title", title);
  out += "\n</head>\n<body>\n<header>";
  append_element(out, "h1", title);
  out += "<dl>";
  for (const auto& [name, value] : make_header_fields(run)) {
    append_element(out += "<div>", "dt", name);
    append_element(out, "dd", term::to_single_line(value));
    out += "</div>";
  }
  out += "</dl>";
  if (run.is_public)
    append_element(out, "p class=\"notice\"",
                   "This is a public view. " + transcript::format_omission_notice());
  out += "</header>\n<main>\n";
}

// Renders fenced code blocks as `<pre>` and the remaining text verbatim as `<p>`.
void append_prose(std::string& out, std::string_view text) {
  bool is_in_code_block = false;
  const auto append_part = [&](std::string_view part) {
    is_in_code_block ? append_element(out, "pre", part) : append_element(out, "p", trim(part));
  };
  std::string_view part = text;
  for (std::string_view remaining = text; !remaining.empty();) {
    const std::size_t size = part.size() - remaining.size();
    const std::string_view line = trim(take_line(remaining));
    if (!line.starts_with("```") || line.substr(3).contains('`')) continue;
    append_part(part.substr(0, size));
    part = remaining;
    is_in_code_block = !is_in_code_block;
  }
  append_part(part);
}

std::string_view get_css_class(const Step& step) {
  if (step.has_type("tool_result")) return step.row.is_error ? "result failed" : "result";
  if (step.has_type("tool_call")) return "call";
  if (step.has_type("user")) return "user";
  return step.has_type("assistant") ? "assistant" : "aside";
}

void append_label(std::string& out, const Step& step, std::string_view preview) {
  append_element(out, "b", term::to_single_line(make_heading(step)));
  append_element(out, "code", preview);
  append_element(out, "small", term::to_single_line(format_annotations(step)));
}

void append_html_step(std::string& out, const Step& step) {
  const std::string text = format_step_text(step);
  const bool is_turn = step.has_type("user") || step.has_type("assistant");
  const std::string_view preview = is_turn ? "" : truncate_to_characters(trim(text), kMaxPreviewCharacters);
  const bool is_collapsible = !is_turn && !text.empty();
  out.append(is_collapsible ? "<details" : "<article").append(" class=\"").append(get_css_class(step));
  out += is_collapsible ? "\"><summary>" : "\"><h2>";
  append_label(out, step, preview);
  out += is_collapsible ? "</summary>" : "</h2>";
  is_prose(step) ? append_prose(out, text) : append_element(out, "pre", text);
  out += is_collapsible ? "</details>\n" : "</article>\n";
}

}  // namespace

std::string render_html(const transcript::AgentRun& run) {
  std::string out = reserve_output_buffer(run);
  append_head(out, run);
  int depth = 0;
  const auto close_sections_to_depth = [&](int target_depth) {
    for (; depth > target_depth; --depth) out += "</section>\n";
  };
  for (const Step& step : run.steps) {
    if (step.is_incidental) continue;
    if (step.has_type(transcript::kSubAgentEventType)) {
      close_sections_to_depth(step.depth - 1);
      out += "<section>\n";
      ++depth;
    }
    close_sections_to_depth(step.depth);
    append_html_step(out, step);
  }
  close_sections_to_depth(0);
  out +=
      "</main>\n<footer>Exported by Transcript Lake. Recognised secrets are "
      "masked.</footer>\n</body>\n</html>\n";
  return out;
}

}  // namespace tl::exports
