#include <array>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/command.hpp"
#include "frontends/service/manager.hpp"
#include "ingest/stream/status.hpp"

namespace tl::cli {

// NOLINTBEGIN(readability-redundant-declaration): a unity file may contain the definition too.
Command make_backfill_command();
// NOLINTEND(readability-redundant-declaration)

namespace {

constexpr std::array<std::string_view, 2> kServiceManagerNames{"systemd", "launchd"};
constexpr Option kForOption{"for", "MANAGER", "systemd or launchd (default: this system's)",
                            get_choices<kServiceManagerNames>};
constexpr Option kPrintOption{"print", "", "print the service file without installing it"};

const service::ServiceManager& select_service_manager(const Invocation& invocation) {
  const std::string manager_name = invocation.get_choice(kForOption.name, kServiceManagerNames);
#ifdef __APPLE__
  return manager_name == service::kSystemd.name ? service::kSystemd : service::kLaunchd;
#else
  return manager_name == service::kLaunchd.name ? service::kLaunchd : service::kSystemd;
#endif
}

void print_service_property(std::string_view name, std::string_view value) {
  tl::println("{:8} {}", name, term::escape_control_characters(value));
}

int run_service_install(const Invocation& invocation) {
  const service::ServiceManager& manager = select_service_manager(invocation);
  const storage::Layout layout = invocation.get_layout();
  const service::ServiceJob job = service::ServiceJob::from_current_process(layout);
  if (invocation.has_option(kPrintOption.name)) {
    write_text(stdout, manager.format_file(job));
    return 0;
  }
  // Query the service manager first, so that an unreachable one is reported before the backfill.
  const bool has_other_stream = manager.get_state() != "running" && stream::read_status(layout).is_running;
  const Command backfill = make_backfill_command();
  if (backfill.run(Invocation(backfill, {}, layout.get_root())) != 0) {
    tl::eprintln("warning: the backfill was incomplete; installing the service anyway");
  }
  service::install_service(manager, job);
  if (has_other_stream)
    tl::eprintln("note: another stream is running on this lake; the service takes over when it ends");
  tl::println("The service is installed. It keeps the stream running, from now on and after each login.");
  print_service_property("file", manager.get_file_path());
  print_service_property("log", manager.get_log_location());
  return 0;
}

int run_service_status(const Invocation& invocation) {
  const service::ServiceManager& manager = select_service_manager(invocation);
  const bool is_installed = exists(manager.get_file_path());
  const std::string state = is_installed ? manager.get_state() : "not installed";
  if (invocation.is_json_requested()) {
    json::Writer out(2);
    out.begin_object()
        .add_field("manager", manager.name)
        .add_field("installed", is_installed)
        .add_field("running", state == "running");
    tl::println("{}", out.add_field("state", state)
                          .add_field("file", manager.get_file_path())
                          .add_field("log", manager.get_log_location())
                          .end()
                          .get_text());
  } else if (is_installed) {
    print_service_property("service", tl::format("{} ({})", state, manager.name));
    print_service_property("file", manager.get_file_path());
    print_service_property("log", manager.get_log_location());
  } else {
    tl::println("The service is not installed; 'transcript-lake service install' does that.");
  }
  return 0;
}

int run_service_uninstall(const Invocation& invocation) {
  const bool was_removed = service::uninstall_service(select_service_manager(invocation));
  tl::println("{}", was_removed ? "The service is stopped and removed. The lake is as it was."
                                : "The service is not installed.");
  return 0;
}

}  // namespace

Command make_service_install_command() {
  return {.name = "service install",
          .summary = "Backfill, then keep the stream running in the background",
          .options = {kPrintOption, kForOption},
          .run = run_service_install,
          .details =
              "Installs a launchd agent on macOS and a systemd user unit elsewhere. The service uses this "
              "shell's\n"
              "lake, settings, PATH and client directory variables; install it again after changing those."};
}

Command make_service_status_command() {
  return {.name = "service status",
          .summary = "Show whether the service is installed and running",
          .options = {kForOption, kJsonOption},
          .run = run_service_status};
}

Command make_service_uninstall_command() {
  return {.name = "service uninstall",
          .summary = "Stop and remove the service, and keep the lake",
          .options = {kForOption},
          .run = run_service_uninstall};
}

}  // namespace tl::cli
