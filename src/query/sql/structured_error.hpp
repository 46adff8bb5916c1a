#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// DuckDB's errors as JSON, so that no decision depends on the wording of a message.
namespace tl::sql {

inline constexpr std::string_view kEnableStructuredErrors = "SET errors_as_json = true;";
/// Starts the message of each error that sql/sandbox.sql raises.
inline constexpr std::string_view kSandboxRefusalPrefix = "sandbox: ";

struct StructuredError {
  std::string type;  ///< DuckDB's `exception_type`, such as "Binder" or "Out of Memory".
  std::string message;
  std::optional<std::size_t> position;  ///< In the failed command: characters for "Parser", otherwise bytes.

  /// Returns nullopt unless the last line of `stderr_text` is a structured error.
  static std::optional<StructuredError> parse(std::string_view stderr_text);

  /// Whether the statement itself is wrong, so that it would also fail on other files.
  [[nodiscard]] bool is_statement_error() const;
  /// Returns the message as DuckDB would print it, with the line of `command` that `position` refers to.
  [[nodiscard]] std::string format(std::string_view command = {}) const;
};

}  // namespace tl::sql
