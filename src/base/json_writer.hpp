#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace tl::json {

/// Appends `text` as a JSON string. Only quotes, backslashes and control characters are escaped.
void append_string(std::string& out, std::string_view text);
std::string quote_string(std::string_view text);

/// Replaces the trailing comma in `out`, if any, with `bracket`; otherwise appends `bracket`.
inline void close_list(std::string& out, char bracket) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

/// Builds a document: `writer.begin_object().add_field("files",
/// 3).add_key("roots").begin_array()...end().end()`.
class Writer {
 public:
  /// With an indent of 0 the document is one compact line.
  explicit Writer(int indent = 0) : indent_(indent) {}

  Writer& begin_object() { return begin_container('{', '}'); }
  Writer& begin_array() { return begin_container('[', ']'); }
  Writer& end();
  Writer& add_key(std::string_view name);

  Writer& add_null() { return add_raw("null"); }
  Writer& add_value(std::string_view text);
  Writer& add_value(const char* text) { return add_value(std::string_view(text)); }
  Writer& add_value(bool flag) { return add_raw(flag ? "true" : "false"); }
  Writer& add_value(double number);
  Writer& add_value(Value parsed_value);
  Writer& add_value(std::integral auto number) { return add_raw(std::to_string(number)); }
  template <class T>
  Writer& add_value(const std::optional<T>& optional_value) {
    return optional_value ? add_value(*optional_value) : add_null();
  }
  /// Appends `text`, which must be valid JSON, without escaping.
  Writer& add_raw(std::string_view text);

  template <class T>
  Writer& add_field(std::string_view name, const T& content) {
    return add_key(name).add_value(content);
  }

  [[nodiscard]] const std::string& get_text() const { return out_; }
  /// Returns the buffered output and clears the buffer, so that a large document can be streamed.
  std::string take_text();

 private:
  Writer& begin_container(char opening_bracket, char closing_bracket);
  void write_separator();
  void write_newline();

  int indent_;
  std::string out_;
  std::string closing_brackets_;
  bool is_first_element_ = true;
  bool is_after_key_ = false;
};

}  // namespace tl::json
