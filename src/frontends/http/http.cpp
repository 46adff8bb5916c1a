#include "frontends/http/http.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "frontends/arguments.hpp"

namespace tl::http {

std::optional<std::string> Request::get_optional(std::string_view name) const {
  const auto entry = parameters.find(name);
  return entry == parameters.end() ? std::nullopt : std::optional(entry->second);
}

std::string Request::get_required(std::string_view name) const {
  if (auto value = get_optional(name)) return *value;
  throw Error(tl::format("{} needs the parameter '{}'", path, name));
}

std::int64_t Request::get_integer(std::string_view name, std::int64_t default_value, std::int64_t min_value,
                                  std::int64_t max_value) const {
  const auto argument = get_optional(name);
  return argument
             ? frontends::parse_integer_argument(concat({"'", name, "'"}), *argument, min_value, max_value)
             : default_value;
}

}  // namespace tl::http
