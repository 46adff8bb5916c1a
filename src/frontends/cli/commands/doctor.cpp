#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/terminal.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/command.hpp"
#include "operations/doctor/checks.hpp"

namespace tl::cli {
namespace {

struct SeverityDisplay {
  std::string_view name;
  std::string_view label;
  term::Style style;
};

const SeverityDisplay& get_severity_display(doctor::Severity severity) {
  static constexpr std::array<SeverityDisplay, 3> kDisplays{{{"ok", "OK", term::Style::green},
                                                             {"warning", "WARNING", term::Style::yellow},
                                                             {"error", "ERROR", term::Style::red}}};
  return kDisplays[static_cast<std::size_t>(severity)];
}

int run_doctor(const Invocation& invocation) {
  const storage::Layout layout = invocation.get_layout();
  const std::vector<doctor::CheckResult> checks = doctor::run_health_checks(layout);
  const bool is_healthy =
      !std::ranges::contains(checks, doctor::Severity::error, &doctor::CheckResult::severity);
  if (invocation.is_json_requested()) {
    json::Writer out(2);
    out.begin_object()
        .add_field("dataDir", layout.get_root())
        .add_field("healthy", is_healthy)
        .add_key("checks")
        .begin_array();
    for (const auto& [name, severity, detail] : checks) {
      out.begin_object()
          .add_field("name", name)
          .add_field("status", get_severity_display(severity).name)
          .add_field("detail", detail)
          .end();
    }
    tl::println("{}", out.end().end().get_text());
  } else {
    const term::Terminal terminal = term::Terminal::detect(stdout);
    for (const auto& [name, severity, detail] : checks) {
      const SeverityDisplay& display = get_severity_display(severity);
      tl::println("{} {}: {}", terminal.apply_style(display.style, display.label), name,
                  term::to_single_line(detail));
    }
  }
  return is_healthy ? 0 : 1;
}

}  // namespace

Command make_doctor_command() {
  return {.name = "doctor",
          .summary = "Check the lake, its sources and its helper programs",
          .options = {kJsonOption},
          .run = run_doctor};
}

}  // namespace tl::cli
