#include <unistd.h>

#include "adapters/adapter.hpp"
#include "base/disk.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "frontends/service/manager.hpp"

namespace tl::service {
namespace {

// The same label as Transcript Lake 0.x, so that this launch agent replaces the legacy one.
constexpr std::string_view kLabel = "com.wisent.transcript-lake-stream";

std::string get_launchd_domain() { return tl::format("gui/{}", ::getuid()); }
std::string get_service_target() { return concat({get_launchd_domain(), "/", kLabel}); }
std::string get_log_path() {
  return adapters::HomeEnvironment::from_environment().get_path("Library/Logs/transcript-lake-stream.log");
}

std::string format_xml_string(std::string_view text) {
  return concat({"<string>",
                 replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;"),
                 "</string>"});
}

// launchd does not rotate logs, so capture only stderr (warnings and errors), not the per-commit lines on
// stdout.
std::string format_plist(const ServiceJob& job) {
  std::string variables;
  for (const auto& [name, value] : job.environment_variables)
    variables += tl::format("    <key>{}</key>{}\n", name, format_xml_string(value));
  return tl::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>{}
  <key>ProgramArguments</key>
  <array>
    {}
    <string>stream</string>
    <string>--json</string>
  </array>
  <key>EnvironmentVariables</key>
  <dict>
{}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>StandardErrorPath</key>{}
</dict>
</plist>
)",
                    format_xml_string(kLabel), format_xml_string(job.executable_path), variables,
                    format_xml_string(get_log_path()));
}

// Returns the output of `launchctl print`, or `std::nullopt` if the launch agent is not loaded.
std::optional<std::string> query_launchd_job() {
  constexpr int kUnknownServiceStatus = 113;
  const ManagerCommand command({"launchctl", "print", get_service_target()});
  if (command.exit_status == kUnknownServiceStatus) return std::nullopt;
  command.require_success();
  return command.stdout_text;
}

std::string get_launchd_state() {
  const auto text = query_launchd_job();
  if (!text) return "stopped";
  return text->contains("state = running") ? "running" : "waiting";
}

void stop_launchd_job() {
  constexpr int kInProgressStatus = 36;
  if (!query_launchd_job()) return;
  const ManagerCommand command({"launchctl", "bootout", get_service_target()});
  if (command.exit_status != kInProgressStatus) command.require_success();
}

void start_launchd_job(const std::string& file_path) {
  constexpr Millis kShutdownTimeout = 25 * kSecond;  // launchd kills an agent after 20 s.
  Disk::get_default().append(get_log_path(), "");
  stop_launchd_job();
  ManagerCommand({"launchctl", "enable", get_service_target()}).require_success();
  // `bootout` returns before the previous process exits, and `bootstrap` fails until it has exited.
  for (const Millis deadline = monotonic_now() + kShutdownTimeout;; sleep_for(250)) {
    const bool is_last_attempt = !query_launchd_job() || monotonic_now() > deadline;
    const ManagerCommand command({"launchctl", "bootstrap", get_launchd_domain(), file_path});
    if (is_last_attempt) command.require_success();
    if (command.exit_status == 0) return;
  }
}

}  // namespace

constexpr ServiceManager kLaunchd{
    .name = "launchd",
    .get_file_path =
        [] {
          return adapters::HomeEnvironment::from_environment().get_path(
              concat({"Library/LaunchAgents/", kLabel, ".plist"}));
        },
    .format_file = format_plist,
    .get_state = get_launchd_state,
    .start = start_launchd_job,
    .stop = stop_launchd_job,
    .reload = [] {},
    .get_log_location = get_log_path,
};

}  // namespace tl::service
