#pragma once

#include <array>
#include <string>
#include <string_view>

#include "render/transcript/run.hpp"

// Renders a run as a document. For a public export, call `transcript::make_public` first.
namespace tl::exports {

std::string render_markdown(const transcript::AgentRun& run);
/// Renders a self-contained page with no scripts or external resources.
std::string render_html(const transcript::AgentRun& run);
std::string render_json(const transcript::AgentRun& run);
/// Renders the Agent Trajectory Interchange Format, version 1.7.
std::string render_atif(const transcript::AgentRun& run);

struct ExportFormat {
  std::string_view name;
  std::string_view extension;
  std::string_view media_type;
  std::string (*render)(const transcript::AgentRun&);
};

inline constexpr std::array<ExportFormat, 4> kFormats{
    {{"md", "md", "text/markdown", render_markdown},
     {"html", "html", "text/html", render_html},
     {"json", "json", "application/json", render_json},
     {"atif", "atif.json", "application/json", render_atif}}};

}  // namespace tl::exports
