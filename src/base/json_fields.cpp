#include "base/json_fields.hpp"

namespace tl::json {

Fields to_fields(Value object) {
  Fields fields;
  for (const auto [key, value] : object.get_members()) fields.emplace_back(key, value);
  return fields;
}

Writer& write_content(Writer& out, const Field::Content& content) {
  return std::visit(
      [&]<class T>(const T& value) -> Writer& {
        if constexpr (std::same_as<T, std::nullptr_t>) {
          return out.add_null();
        } else if constexpr (std::same_as<T, Fields>) {
          return write_fields(out.begin_object(), value).end();
        } else {
          return out.add_value(value);
        }
      },
      content);
}

Writer& write_field(Writer& out, const Field& field) {
  return write_content(out.add_key(field.name), field.content);
}

Writer& write_fields(Writer& out, const Fields& fields) {
  for (const Field& field : fields) write_field(out, field);
  return out;
}

}  // namespace tl::json
