#pragma once

#include <memory>
#include <optional>
#include <string>

#include "frontends/http/http.hpp"

namespace tl::http {

/// A single-user HTTP server on the loopback address. It validates Host and Origin, and requires the token
/// under /api/.
class HttpServer {
 public:
  static constexpr int kDefaultPort = 7414;

  /// Listens on `port`, or on any free port if it is 0. With `nullopt`, uses the first free port from
  /// `kDefaultPort`. Throws `Error` if binding fails.
  explicit HttpServer(std::optional<int> port);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] int get_port() const;
  [[nodiscard]] const std::string& get_token() const;
  /// Returns the page's URL, including the token.
  [[nodiscard]] std::string get_url() const;
  /// Returns a URL that redirects to `get_url()` once, within a minute. Use it in process arguments, which
  /// other local users can read.
  [[nodiscard]] std::string issue_single_use_url();

  /// Serves requests with `handler` on background threads until the process exits. Neither this object nor
  /// anything that `handler` references may be destroyed afterwards.
  void start(RequestHandler handler);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tl::http
