#include "frontends/http/server.hpp"

// The SQL console stores its query in the URL.
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH (256 << 10)
// curl sends every body as application/x-www-form-urlencoded by default.
#define CPPHTTPLIB_FORM_URL_ENCODED_PAYLOAD_MAX_LENGTH (256 << 10)
#include <httplib.h>
#include <openssl/crypto.h>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "frontends/http/ticket.hpp"
#include "query/session.hpp"

namespace tl::http {
namespace {

using Routing = httplib::Server::HandlerResponse;

constexpr const char* kLoopbackAddress = "127.0.0.1";
constexpr std::size_t kMaxBodyBytes = 256 << 10;
constexpr int kMaxPortAttempts = 20;
constexpr int kMaxConnections = 512;

httplib::Headers make_security_headers() {
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
           "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
          {"X-Content-Type-Options", "nosniff"},
          {"X-DNS-Prefetch-Control", "off"},
          {"Referrer-Policy", "no-referrer"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Cache-Control", "no-store"}};
}

// Idle and long-polling connections occupy their threads, so a fixed-size pool could be exhausted.
class ThreadPerConnection final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> task) override {
    if (active_count_ >= kMaxConnections) return false;
    ++active_count_;
    std::thread([this, work = std::move(task)] {
      work();
      --active_count_;
    }).detach();
    return true;
  }

  void shutdown() override {
    while (active_count_ > 0) sleep_for(10);
  }

 private:
  std::atomic<int> active_count_ = 0;
};

void set_error_response(httplib::Response& response, int status, std::string_view message) {
  response.status = status;
  response.set_content(
      json::Writer().begin_object().add_field("error", to_valid_utf8(message)).end().get_text(),
      "application/json");
}

// Returns the message for a request that httplib rejects before it reaches the handler.
std::string describe_http_error(int status) {
  if (status == httplib::PayloadTooLarge_413) {
    return tl::format("the request's body is larger than {} KiB", kMaxBodyBytes >> 10);
  }
  if (status == httplib::NotFound_404) return "path not found";
  if (status == httplib::UriTooLong_414)
    return tl::format("the request's URL is longer than {} KiB", CPPHTTPLIB_REQUEST_URI_MAX_LENGTH >> 10);
  return tl::format("the request failed with status {}: {}", status, httplib::status_message(status));
}

Request convert_request(const httplib::Request& http_request) {
  Request request{.method = http_request.method == "HEAD" ? "GET" : http_request.method,
                  .path = to_valid_utf8(http_request.path)};
  for (const auto& [name, value] : http_request.params) {
    if (!value.empty()) request.parameters[name] = to_valid_utf8(value);
  }
  if (http_request.method != "POST") return request;
  json::Parser parser;
  const json::Value body = parser.parse(http_request.body);
  if (!body.is_object()) throw Error("the request's body must be a JSON object");
  for (const auto& [name, value] : body.get_members()) {
    if (!value.is_string()) throw Error(tl::format("'{}' in the request's body must be a string", name));
    if (!value.get_text().empty()) request.parameters[std::string(name)] = value.get_text();
  }
  return request;
}

void dispatch_request(const RequestHandler& handler, const httplib::Request& request,
                      httplib::Response& response) {
  try {
    Response result = handler(convert_request(request));
    response.set_content(std::move(result.body), std::string(result.content_type));
  } catch (const HttpError& error) {
    set_error_response(response, error.get_status(), error.what());
  } catch (const query::UnknownSessionError& error) {
    set_error_response(response, httplib::NotFound_404, error.what());
  } catch (const IoError& error) {
    set_error_response(response, httplib::InternalServerError_500, error.what());
  } catch (const Error& error) {
    set_error_response(response, httplib::BadRequest_400, error.what());
  } catch (const std::exception& error) {
    set_error_response(response, httplib::InternalServerError_500, error.what());
  }
}

}  // namespace

struct HttpServer::State {
  httplib::Server http;
  int socket = -1;
  int port = -1;
  const std::string token = generate_random_hex(24);
  Ticket ticket;

  void bind_port(int requested_port) {
    if (requested_port == 0) port = http.bind_to_any_port(kLoopbackAddress);
    if (requested_port != 0 && http.bind_to_port(kLoopbackAddress, requested_port)) port = requested_port;
  }

  // Any port is accepted, so that the page works through `ssh -L`. Checking the host name is enough to
  // prevent DNS rebinding.
  static bool is_loopback(std::string_view host) {
    const std::size_t colon_position = host.rfind(':');
    if (colon_position != std::string_view::npos && parse_integer(host.substr(colon_position + 1)))
      host = host.substr(0, colon_position);
    return is_one_of(to_ascii_lowercase(host), {kLoopbackAddress, "localhost"});
  }

  static bool matches_secret(std::string_view candidate, std::string_view secret) {
    return candidate.size() == secret.size() &&
           CRYPTO_memcmp(candidate.data(), secret.data(), secret.size()) == 0;
  }

  [[nodiscard]] bool has_token(const httplib::Request& request) const {
    constexpr std::string_view kScheme = "bearer ";
    const std::string header = request.get_header_value("Authorization");
    return matches_secret(request.get_param_value("token"), token) ||
           (to_ascii_lowercase(header).starts_with(kScheme) &&
            matches_secret(trim(header.substr(kScheme.size())), token));
  }

  Routing authorize_request(const httplib::Request& request, httplib::Response& response) {
    const std::string host = request.get_header_value("Host");
    if (request.get_header_value_count("Host") != 1 || !is_loopback(host)) {
      set_error_response(response, httplib::Forbidden_403,
                         "the Host header must name 127.0.0.1 or localhost");
    } else if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host) {
      set_error_response(response, httplib::Forbidden_403, "requests from another origin are refused");
    } else if (request.path.starts_with("/api/") && !has_token(request)) {
      set_error_response(
          response, httplib::Unauthorized_401,
          "the token is missing or invalid; open the URL that 'transcript-lake serve' printed");
      response.set_header("WWW-Authenticate", "Bearer");
    } else if (matches_secret(request.get_param_value("ticket"), ticket.get_secret()) &&
               ticket.redeem(monotonic_now())) {
      response.set_redirect("/?token=" + token);
    } else {
      return Routing::Unhandled;
    }
    return Routing::Handled;
  }
};

HttpServer::HttpServer(std::optional<int> port) : state_(std::make_unique<State>()) {
  // The library's default, SO_REUSEPORT, would let a second server share the port.
  state_->http.set_socket_options([this](socket_t socket) {
    const int option_value = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &option_value, sizeof option_value);
    state_->socket = socket;
  });
  state_->http.set_tcp_nodelay(true);
  const int first_port = port.value_or(kDefaultPort);
  for (int offset = 0; state_->port < 0 && offset < (port ? 1 : kMaxPortAttempts); ++offset) {
    state_->bind_port(first_port + offset);
  }
  if (state_->port < 0 && errno == EADDRINUSE) {
    throw Error(tl::format("port {} is in use; choose another with --port, or any free one with --port 0",
                           first_port));
  }
  if (state_->port < 0) throw IoError("listen on", tl::format("port {}", first_port), errno);
  // httplib's default listen backlog is too small for a burst of connections from a few tabs.
  ::listen(state_->socket, SOMAXCONN);
}

HttpServer::~HttpServer() = default;

int HttpServer::get_port() const { return state_->port; }

const std::string& HttpServer::get_token() const { return state_->token; }

std::string HttpServer::get_url() const {
  return tl::format("http://{}:{}/?token={}", kLoopbackAddress, get_port(), get_token());
}

std::string HttpServer::issue_single_use_url() {
  state_->ticket.issue(monotonic_now());
  return tl::format("http://{}:{}/?ticket={}", kLoopbackAddress, get_port(), state_->ticket.get_secret());
}

void HttpServer::start(RequestHandler handler) {
  httplib::Server& http = state_->http;
  http.new_task_queue = [] { return new ThreadPerConnection; };
  http.set_payload_max_length(kMaxBodyBytes)
      .set_keep_alive_max_count(10'000)
      .set_default_headers(make_security_headers());
  http.set_pre_routing_handler(
      [this](const auto& request, auto& response) { return state_->authorize_request(request, response); });
  http.set_error_handler([](const httplib::Request&, httplib::Response& response) {
    if (response.body.empty())
      set_error_response(response, response.status, describe_http_error(response.status));
  });
  const httplib::Server::Handler route_handler = [handler = std::move(handler)](const auto& request,
                                                                                auto& response) {
    dispatch_request(handler, request, response);
  };
  // Patterns with path parameters are matched without std::regex, whose stack usage grows with the path
  // length.
  for (const char* pattern : {"/:page", "/:directory/:name"}) {
    http.Get(pattern, route_handler)
        .Post(pattern, route_handler)
        .Put(pattern, route_handler)
        .Delete(pattern, route_handler);
  }
  std::thread([&http] { http.listen_after_bind(); }).detach();
}

}  // namespace tl::http
