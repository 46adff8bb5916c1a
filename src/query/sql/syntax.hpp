#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

// SQL quoting, and a minimal tokenizer that finds statement boundaries and identifiers.
namespace tl::sql {

/// Returns an SQL expression that evaluates to `text`, which may contain any character.
std::string quote_literal(std::string_view text);
std::string make_timestamp_literal(Millis time);
/// Returns an SQL list of the quoted `texts`.
std::string make_list_literal(std::span<const std::string> texts);
/// Throws `Error` if DuckDB cannot open `path` because of its encoding.
void require_utf8_path(std::string_view path);
/// Escapes `*`, `?` and `[`, so that DuckDB's glob expansion matches only `path`. Throws like
/// `require_utf8_path`.
std::string escape_glob(std::string_view path);

struct ScriptStatement {
  std::string_view text;                ///< Excludes leading comments and the semicolon.
  std::vector<std::string_view> words;  ///< Keywords and identifiers, without quotes.

  /// Returns the name in a CREATE VIEW or CREATE TABLE statement as a view into `text`; otherwise empty.
  [[nodiscard]] std::string_view get_created_name() const;
  /// Returns whether `words` contains `word`, ignoring case. `word` must be in lower case.
  [[nodiscard]] bool contains_word(std::string_view word) const;
};

std::vector<ScriptStatement> split_statements(std::string_view script);

/// A user's script may have replaced a parameter with SQL of its own.
enum class ParameterUse { required, optional };

/// Returns `script` with `value` in place of each `/* $name */ default /* $end */`. The default keeps the
/// script valid in any DuckDB client. Throws `Error` if a required parameter is missing, or a parameter has
/// no `$end`.
std::string bind_parameter(std::string_view script, std::string_view name, std::string_view value,
                           ParameterUse use = ParameterUse::required);

}  // namespace tl::sql
