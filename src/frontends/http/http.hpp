#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"

// Request and response types that do not depend on the HTTP library.
namespace tl::http {

/// An error with an explicit HTTP status. A plain `Error` maps to 400 Bad Request.
class HttpError : public Error {
 public:
  HttpError(int status, const std::string& message) : Error(message), status_(status) {}
  [[nodiscard]] int get_status() const { return status_; }

 private:
  int status_;
};

struct Request {
  std::string method;
  std::string path;
  /// From the query string and from a POST body, which is a JSON object of strings. Empty values are omitted.
  std::map<std::string, std::string, std::less<>> parameters;

  [[nodiscard]] std::optional<std::string> get_optional(std::string_view name) const;
  [[nodiscard]] std::string get_text(std::string_view name) const { return get_optional(name).value_or(""); }
  /// Throws `Error` if the parameter `name` is absent.
  [[nodiscard]] std::string get_required(std::string_view name) const;
  /// Returns `default_value` if `name` is absent. Throws `Error` unless its value is an integer in
  /// [`min_value`, `max_value`].
  [[nodiscard]] std::int64_t get_integer(std::string_view name, std::int64_t default_value,
                                         std::int64_t min_value, std::int64_t max_value) const;
  [[nodiscard]] bool get_flag(std::string_view name) const { return get_integer(name, 0, 0, 1) == 1; }
};

struct Response {
  std::string body;
  std::string_view content_type = "application/json";
};

/// Must be thread-safe.
using RequestHandler = std::function<Response(const Request&)>;

}  // namespace tl::http
