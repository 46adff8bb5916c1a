#include "query/sql/result_set.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::sql {
namespace {

// Appends `object` with non-finite numbers replaced by null. Escapes C1 controls, which a terminal could
// interpret.
void append_strict_json(std::string& out, std::string_view object) {
  bool is_in_string = false;
  while (!object.empty()) {
    std::size_t length = is_in_string && object[0] == '\\' ? 2 : 1;
    if (!is_in_string && starts_with_any(object, {"NaN", "Infinity", "-Infinity"})) {
      length = std::min(object.size(), object.find_first_of(",]}"));
      out += "null";
    } else if (object.size() > 1 && object[0] == '\xC2' && static_cast<unsigned char>(object[1]) < 0xA0) {
      length = 2;
      out += tl::format("\\u{:04x}", static_cast<unsigned char>(object[1]));
    } else {
      is_in_string ^= object[0] == '"';
      out += object.substr(0, length);
    }
    object.remove_prefix(std::min(length, object.size()));
  }
}

}  // namespace

std::string to_strict_json(std::string_view value) {
  std::string out;
  append_strict_json(out, value);
  return out;
}

std::string to_json_array(std::string_view lines) {
  std::string out = "[";
  while (!lines.empty()) {
    const std::string_view object = take_line(lines);
    if (object.empty()) continue;
    if (out.size() > 1) out += ",\n";
    append_strict_json(out, object);
  }
  return out + ']';
}

std::string serialize_rows(std::span<const json::Value> rows) {
  std::string lines;
  for (const json::Value row : rows) lines += row.serialize() + '\n';
  return to_json_array(lines);
}

ResultSet::ResultSet(std::string json) : json_(std::move(json)) {
  const json::Value root = parser_.parse(json_);
  if (!root.is_array())
    throw Error(tl::format("cannot parse DuckDB's result ({} bytes) as a JSON array: {}", json_.size(),
                           parser_.get_error()));
  for (const json::Value row : root.get_items()) rows_.push_back(row);
}

}  // namespace tl::sql
