#include "query/sql/structured_error.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::sql {
namespace {

// Returns the line of `command` that contains the byte at `offset`, and below it a caret at that byte.
std::string format_excerpt(std::string_view command, std::size_t offset) {
  constexpr std::size_t kContextCharacters = 60;
  std::string_view before = command.substr(0, offset);
  std::string prefix = tl::format("LINE {}: ", std::ranges::count(before, '\n') + 1);
  before.remove_prefix(before.rfind('\n') + 1);
  if (const std::size_t character_count = count_characters(before); character_count > kContextCharacters) {
    before.remove_prefix(truncate_to_characters(before, character_count - kContextCharacters).size());
    prefix += "...";
  }
  prefix += before;
  std::string_view remaining = command.substr(offset);
  const std::string_view line_end = take_line(remaining);
  const std::string_view after = truncate_to_characters(line_end, kContextCharacters);
  return concat({prefix, after, after.size() < line_end.size() ? "...\n" : "\n",
                 std::string(count_characters(prefix), ' '), "^"});
}

}  // namespace

std::optional<StructuredError> StructuredError::parse(std::string_view stderr_text) {
  std::string_view line = trim(stderr_text);
  line.remove_prefix(line.rfind('\n') + 1);
  // The shell prints a label before the JSON of a syntax error.
  line.remove_prefix(std::min(line.find('{'), line.size()));
  json::Parser parser;
  const json::Value fields = parser.parse(line);
  if (!fields["exception_type"].is_string()) return std::nullopt;
  return StructuredError{.type = std::string(fields["exception_type"].get_text()),
                         .message = std::string(fields["exception_message"].get_text()),
                         .position = parse_integer(fields["position"].get_text())};
}

bool StructuredError::is_statement_error() const {
  return is_one_of(type, {"Parser", "Binder", "Catalog", "Conversion", "Permission"}) ||
         message.starts_with(kSandboxRefusalPrefix);
}

std::string StructuredError::format(std::string_view command) const {
  std::string text = concat({type, " Error: ", message});
  if (!position) return text;
  const std::size_t offset = type == "Parser" ? truncate_to_characters(command, *position).size() : *position;
  return offset < command.size() ? concat({text, "\n\n", to_valid_utf8(format_excerpt(command, offset))})
                                 : text;
}

}  // namespace tl::sql
