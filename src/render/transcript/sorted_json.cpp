#include "render/transcript/sorted_json.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace tl::transcript {
namespace {

// JSON formatters convert between `2.0` and `2`, so both are serialized as an integer.
bool is_small_integer(json::Value value) {
  const double number = value.get_number();
  return value.is_number() && std::abs(number) < 1e15 && number == std::trunc(number);
}

void append_sorted_json(std::string& out, json::Value value, std::string_view name, const ScalarEdit& edit) {
  std::string edited;
  if (value.is_array()) {
    out += '[';
    for (const json::Value item : value.get_items()) {
      append_sorted_json(out, item, name, edit);
      out += ',';
    }
    json::close_list(out, ']');
  } else if (value.is_object()) {
    std::vector<json::Member> members;
    for (const json::Member member : value.get_members()) members.push_back(member);
    std::ranges::stable_sort(members, {}, &json::Member::key);
    out += '{';
    for (const auto& [key, member] : members) {
      json::append_string(out, edit && edit({}, key, edited) ? edited : key);
      out += ':';
      append_sorted_json(out, member, key, edit);
      out += ',';
    }
    json::close_list(out, '}');
  } else if (value.is_string()) {
    json::append_string(out, edit && edit(name, value.get_text(), edited) ? edited : value.get_text());
  } else if (value.is_number() && edit && edit(name, value.serialize(), edited)) {
    json::append_string(out, edited);
  } else if (is_small_integer(value)) {
    append_integer(out, value.get_integer());
  } else {
    value.append_to(out);
  }
}

}  // namespace

std::string serialize_sorted_json(json::Value value, const ScalarEdit& edit) {
  std::string out;
  append_sorted_json(out, value, {}, edit);
  return out;
}

}  // namespace tl::transcript
