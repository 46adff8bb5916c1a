#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/json_writer.hpp"

// The members of a JSON object as typed values, for a record that has more than one output format.
namespace tl::json {

struct Field;
using Fields = std::vector<Field>;

/// Copies a string value. `name` and a parsed `Value` must outlive the field.
struct Field {
  using Content = std::variant<std::nullptr_t, bool, std::int64_t, std::string, Value, Fields>;

  Field(std::string_view field_name, std::string_view text) : name(field_name), content(std::string(text)) {}
  Field(std::string_view field_name, std::same_as<bool> auto flag) : name(field_name), content(flag) {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Field(std::string_view field_name, Integer number)
      : name(field_name), content(static_cast<std::int64_t>(number)) {}
  Field(std::string_view field_name, Value parsed_value) : name(field_name), content(parsed_value) {}
  Field(std::string_view field_name, Fields members) : name(field_name), content(std::move(members)) {}
  template <class T>
  Field(std::string_view field_name, const std::optional<T>& optional_value) : name(field_name) {
    if (optional_value) *this = Field(field_name, *optional_value);
  }

  std::string_view name;
  Content content;
};

/// Returns the members of `object`.
Fields to_fields(Value object);

Writer& write_content(Writer& out, const Field::Content& content);
/// Adds `field` to the object that is open in `out`.
Writer& write_field(Writer& out, const Field& field);
Writer& write_fields(Writer& out, const Fields& fields);

}  // namespace tl::json
