#include <unistd.h>
#include <ctime>

#include <cerrno>
#include <thread>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/process.hpp"
#include "base/stop_signal.hpp"
#include "base/term/text.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/http/api.hpp"
#include "frontends/http/server.hpp"

namespace tl::cli {
namespace {

constexpr std::int64_t kMaxPort = 65535;

void open_browser(const std::string& url) {
#ifdef __APPLE__
  const auto opener = find_program("open");
#else
  // Without a display, xdg-open would start a text browser in this terminal.
  const bool has_display = !get_env("DISPLAY").empty() || !get_env("WAYLAND_DISPLAY").empty();
  const auto opener = has_display ? find_program("xdg-open") : std::nullopt;
#endif
  if (!opener) return;
  // Some openers return only when the browser is closed.
  std::thread([command = std::vector{*opener, url}] {
    try {
      run_attached(command);
    } catch (const Error& error) {
      tl::eprintln("warning: {}", error.what());
    }
  }).detach();
}

void print_url_and_open_browser(const Invocation& invocation, http::HttpServer& server,
                                const storage::Layout& layout) {
  if (invocation.is_json_requested()) {
    json::Writer out;
    out.begin_object()
        .add_field("url", server.get_url())
        .add_field("port", server.get_port())
        .add_field("token", server.get_token());
    tl::println("{}", out.add_field("lake", layout.get_root()).end().get_text());
  } else {
    tl::println("Serving {} until Ctrl-C, at\n\n  {}\n", term::to_single_line(layout.get_root()),
                server.get_url());
  }
  if (std::fflush(stdout) != 0) throw IoError("write", "stdout", errno);
  if (::isatty(STDOUT_FILENO) == 1 && !invocation.has_option("no-open"))
    open_browser(server.issue_single_use_url());
}

int run_serve(const Invocation& invocation) {
  // Load the time zone before any thread starts: libc loads it under a lock that TSan cannot see.
  ::tzset();
  const int port = static_cast<int>(invocation.get_integer("port", 0, 0, kMaxPort));
  const storage::Layout layout = locate_lake(invocation);
  StopSignal::get_instance();
  http::HttpServer server(invocation.has_option("port") ? std::optional(port) : std::nullopt);
  http::ChangeFeed change_feed;
  http::Api api(layout, invocation.get_sync_mode(), change_feed);
  change_feed.tail_lake(layout, [&] {
    print_url_and_open_browser(invocation, server, layout);
    server.start([&](const http::Request& request) { return api.handle_request(request); });
    std::thread([&] { api.warm_caches(); }).detach();
  });
  // Exit without waiting for in-flight requests: label appends and catch-up ingestion are both crash-safe.
  std::_Exit(0);
}

}  // namespace

Command make_serve_command() {
  return {
      .name = "serve",
      .summary = "Open the lake in the browser",
      .options = {{"port", "N", "the port, or 0 for any free one (default: the first free port from 7414)"},
                  {"no-open", "", "print the URL without opening a browser"},
                  {"json", "", "print one line of JSON, with the URL as 'url'"}},
      .run = run_serve,
      .details =
          "Listens on 127.0.0.1 only. The URL contains an access token, regenerated at each start, that is\n"
          "required to read any data. The page updates as new events arrive."};
}

}  // namespace tl::cli
