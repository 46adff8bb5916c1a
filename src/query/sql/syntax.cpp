#include "query/sql/syntax.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tl::sql {
namespace {

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

std::size_t measure_word(std::string_view text) {
  return std::ranges::find_if_not(text, is_word_character) - text.begin();
}

std::size_t measure_through_delimiter(std::string_view text, std::string_view delimiter,
                                      std::size_t start_offset) {
  const std::size_t position = text.find(delimiter, start_offset);
  return position == std::string_view::npos ? text.size() : position + delimiter.size();
}

std::size_t measure_comment(std::string_view text) {
  if (text.starts_with("--")) return measure_through_delimiter(text, "\n", 2);
  return text.starts_with("/*") ? measure_through_delimiter(text, "*/", 2) : 0;
}

// A doubled quote is scanned as two adjacent literals, which is equivalent for statement splitting.
std::size_t measure_string_literal(std::string_view text) {
  if (text.starts_with('\'')) return measure_through_delimiter(text, "'", 1);
  if (starts_with_any(text, {"e'", "E'"})) {
    std::size_t end = 2;
    while (end < text.size() && text[end] != '\'') end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  if (!text.starts_with('$')) return 0;
  const std::string_view tag = text.substr(0, measure_word(text.substr(1)) + 2);
  return tag.size() > 1 && tag.ends_with('$') ? measure_through_delimiter(text, tag, tag.size()) : 0;
}

// Returns the first comment `/* $name */` outside literals and other comments, or an empty view.
std::string_view find_parameter_comment(std::string_view script, std::string_view name) {
  const std::string label = concat({"$", name});
  while (!script.empty()) {
    std::size_t length = measure_comment(script);
    if (length >= 4 && script[0] == '/' && trim(script.substr(2, length - 4)) == label)
      return script.substr(0, length);
    if (length == 0)
      length = script[0] == '"' ? measure_through_delimiter(script, "\"", 1) : measure_string_literal(script);
    script.remove_prefix(std::max<std::size_t>(length > 0 ? length : measure_word(script), 1));
  }
  return {};
}

}  // namespace

std::string quote_literal(std::string_view text) {
  std::string quoted = "'" + replace_all(to_valid_utf8(text), "'", "''") + "'";
  // DuckDB's shell reads scripts line by line, and would drop or interpret these control characters.
  const std::size_t unescaped_size = quoted.size();
  for (const char control : {'\0', '\x03', '\r', '\n'}) {
    quoted = replace_all(quoted, {&control, 1}, "' || chr(" + std::to_string(control) + ") || '");
  }
  return quoted.size() == unescaped_size ? quoted : concat({"(", quoted, ")"});
}

std::string make_timestamp_literal(Millis time) {
  return concat({"epoch_ms(", std::to_string(time), "::BIGINT)"});
}

std::string make_list_literal(std::span<const std::string> texts) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), quote_literal);
  return concat({"[", join(items, ", "), "]"});
}

void require_utf8_path(std::string_view path) {
  if (const std::string valid = to_valid_utf8(path); valid != path) {
    throw Error(concat({"the path ", valid,
                        " is not UTF-8, so DuckDB cannot open it; rename it, or select another lake with "
                        "--data-dir or LAKE_DATA"}));
  }
}

std::string escape_glob(std::string_view path) {
  require_utf8_path(path);
  std::string escaped;
  for (const char c : path) {
    if (c == '*' || c == '?' || c == '[') {
      escaped += {'[', c, ']'};
    } else {
      escaped += c == '\\' ? '?' : c;  // DuckDB treats a backslash in a glob as a path separator.
    }
  }
  return escaped;
}

std::string_view ScriptStatement::get_created_name() const {
  if (words.empty() || to_ascii_lowercase(words[0]) != "create") return {};
  bool has_object_type = false;
  for (const std::string_view word : std::span(words).subspan(1)) {
    const std::string lowercase_word = to_ascii_lowercase(word);
    if (is_one_of(lowercase_word, {"view", "table"})) {
      has_object_type = true;
    } else if (!is_one_of(lowercase_word, {"or", "replace", "temp", "temporary", "if", "not", "exists"})) {
      return has_object_type ? word : std::string_view();
    }
  }
  return {};
}

bool ScriptStatement::contains_word(std::string_view word) const {
  return std::ranges::any_of(words, [&](std::string_view candidate) {
    return candidate.size() == word.size() && to_ascii_lowercase(candidate) == word;
  });
}

std::vector<ScriptStatement> split_statements(std::string_view script) {
  std::vector<ScriptStatement> statements;
  bool is_statement_open = false;
  while (!script.empty()) {
    const std::size_t comment_size = measure_comment(script);
    if (comment_size > 0 || script[0] == ';' || std::isspace(static_cast<unsigned char>(script[0])) != 0) {
      is_statement_open = is_statement_open && script[0] != ';';
      script.remove_prefix(std::max<std::size_t>(comment_size, 1));
      continue;
    }
    if (!is_statement_open) statements.push_back({.text = script});
    is_statement_open = true;
    ScriptStatement& statement = statements.back();
    std::size_t length = measure_string_literal(script);
    if (script[0] == '"') {
      length = measure_through_delimiter(script, "\"", 1);
      statement.words.push_back(script.substr(1, length - 2));
    } else if (length == 0 && is_word_character(script[0])) {
      length = measure_word(script);
      statement.words.push_back(script.substr(0, length));
    }
    script.remove_prefix(std::max<std::size_t>(length, 1));
    statement.text = {statement.text.data(), script.data()};
  }
  return statements;
}

std::string bind_parameter(std::string_view script, std::string_view name, std::string_view value,
                           ParameterUse use) {
  std::string_view opening = find_parameter_comment(script, name);
  if (opening.empty() && use == ParameterUse::required)
    throw Error(concat({"the SQL script lacks the parameter /* $", name, " */"}));
  std::string bound;
  for (; !opening.empty(); opening = find_parameter_comment(script, name)) {
    const std::string_view closing = find_parameter_comment({opening.end(), script.end()}, "end");
    if (closing.empty()) throw Error(concat({"the SQL parameter /* $", name, " */ has no /* $end */"}));
    bound += concat({{script.begin(), opening.begin()}, " ", value, " "});
    script = {closing.end(), script.end()};
  }
  return bound.append(script);
}

}  // namespace tl::sql
