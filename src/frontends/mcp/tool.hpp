#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/json_writer.hpp"
#include "storage/layout.hpp"

namespace tl::mcp {

/// Defines both a parameter's JSON schema and the validation of its argument.
struct ToolParameter {
  enum class Type { string, integer, boolean, array };

  std::string_view name;
  std::string_view description;
  Type type = Type::string;
  bool is_required = false;
  std::span<const std::string_view> choices;  ///< The allowed values of a string or of an array's items.
  std::int64_t min_value = 0;                 ///< Inclusive bound of an integer, like `max_value`.
  std::int64_t max_value = 0;
};

class ToolArguments;

/// An MCP tool. All tools are read-only.
struct Tool {
  std::string_view name;
  std::string_view title;
  std::string description;
  std::vector<ToolParameter> parameters;
  /// Returns the response text. The message of a thrown exception is sent to the model.
  std::string (*run)(const storage::Layout&, const ToolArguments&) = nullptr;
};

/// Writes `tool` as an item of the `tools/list` result.
void write_definition(json::Writer& out, const Tool& tool);

class InvalidArguments : public Error {
 public:
  using Error::Error;
};

/// The arguments of a tool call, validated against the tool's parameters. A null value is treated as absent.
class ToolArguments {
 public:
  /// Throws `InvalidArguments` for an unknown, missing or invalid argument.
  ToolArguments(const Tool& tool, json::Value values, std::function<bool()> check_cancelled);

  /// Whether the client has cancelled the call. A slow tool polls it, on the calling thread.
  [[nodiscard]] bool is_cancelled() const { return check_cancelled_(); }

  json::Value operator[](std::string_view name) const { return values_[name]; }
  [[nodiscard]] std::string get_text(std::string_view name) const {
    return std::string(values_[name].get_text());
  }
  /// Returns `nullopt` if the argument is absent or an empty string.
  [[nodiscard]] std::optional<std::string> get_optional_text(std::string_view name) const;
  [[nodiscard]] std::int64_t get_integer(std::string_view name, std::int64_t default_value) const;

 private:
  json::Value values_;
  std::function<bool()> check_cancelled_;
};

}  // namespace tl::mcp
