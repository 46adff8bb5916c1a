#include "frontends/mcp/tool.hpp"

#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace tl::mcp {
namespace {

using Type = ToolParameter::Type;

constexpr std::array<std::string_view, 4> kTypeNames{"string", "integer", "boolean", "array"};

void write_choices(json::Writer& out, std::span<const std::string_view> choices) {
  out.add_key("enum").begin_array();
  for (const std::string_view choice : choices) out.add_value(choice);
  out.end();
}

void write_schema(json::Writer& out, const ToolParameter& parameter) {
  out.begin_object().add_field("type", kTypeNames[static_cast<std::size_t>(parameter.type)]);
  out.add_field("description", parameter.description);
  if (parameter.type == Type::integer)
    out.add_field("minimum", parameter.min_value).add_field("maximum", parameter.max_value);
  if (parameter.type == Type::array) {
    write_choices(out.add_key("items").begin_object().add_field("type", "string"), parameter.choices);
    out.end();
  } else if (!parameter.choices.empty()) {
    write_choices(out, parameter.choices);
  }
  out.end();
}

// Returns the constraint of `parameter` that `value` violates, such as "a string", or "" if `value` is valid.
std::string describe_violated_constraint(const ToolParameter& parameter, json::Value value) {
  const auto is_choice = [&](json::Value candidate) {
    return std::ranges::contains(parameter.choices, candidate.get_text());
  };
  const std::string choices =
      join(std::vector<std::string>(parameter.choices.begin(), parameter.choices.end()), ", ");
  switch (parameter.type) {
    case Type::string:
      if (!choices.empty()) return is_choice(value) ? "" : "one of " + choices;
      return value.is_string() ? "" : "a string";
    case Type::integer: {
      const double number = value.get_number();
      const bool is_valid = value.is_number() && number == std::floor(number) &&
                            number >= static_cast<double>(parameter.min_value) &&
                            number <= static_cast<double>(parameter.max_value);
      return is_valid ? "" : tl::format("an integer from {} to {}", parameter.min_value, parameter.max_value);
    }
    case Type::boolean: return value.get_type() == json::Type::boolean ? "" : "true or false";
    case Type::array:
      bool is_valid = value.is_array();
      for (const json::Value item : value.get_items()) is_valid = is_valid && is_choice(item);
      return is_valid ? "" : "an array of any of " + choices;
  }
  return "";
}

}  // namespace

void write_definition(json::Writer& out, const Tool& tool) {
  out.begin_object()
      .add_field("name", tool.name)
      .add_field("title", tool.title)
      .add_field("description", tool.description);
  out.add_key("inputSchema").begin_object().add_field("type", "object").add_key("properties").begin_object();
  for (const ToolParameter& parameter : tool.parameters) write_schema(out.add_key(parameter.name), parameter);
  out.end().add_key("required").begin_array();
  for (const ToolParameter& parameter : tool.parameters) {
    if (parameter.is_required) out.add_value(parameter.name);
  }
  out.end().add_field("additionalProperties", false).end();
  out.add_key("annotations")
      .begin_object()
      .add_field("readOnlyHint", true)
      .add_field("openWorldHint", false)
      .end()
      .end();
}

ToolArguments::ToolArguments(const Tool& tool, json::Value values, std::function<bool()> check_cancelled)
    : values_(values), check_cancelled_(std::move(check_cancelled)) {
  std::vector<std::string> names;
  names.reserve(tool.parameters.size());
  for (const ToolParameter& parameter : tool.parameters) names.emplace_back(parameter.name);
  for (const auto& [name, value] : values.get_members()) {
    if (std::ranges::contains(names, name)) continue;
    throw InvalidArguments(
        tl::format("{} takes {}, but no argument '{}'", tool.name, join(names, ", "), name));
  }
  for (const ToolParameter& parameter : tool.parameters) {
    const json::Value value = values[parameter.name];
    if (!value && parameter.is_required)
      throw InvalidArguments(tl::format("{} needs the argument '{}'", tool.name, parameter.name));
    const std::string constraint = value ? describe_violated_constraint(parameter, value) : "";
    if (!constraint.empty())
      throw InvalidArguments(tl::format("'{}' must be {}", parameter.name, constraint));
  }
}

std::optional<std::string> ToolArguments::get_optional_text(std::string_view name) const {
  return values_[name].get_text().empty() ? std::nullopt : std::optional(get_text(name));
}

std::int64_t ToolArguments::get_integer(std::string_view name, std::int64_t default_value) const {
  return values_[name] ? values_[name].get_integer() : default_value;
}

}  // namespace tl::mcp
