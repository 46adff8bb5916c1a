#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.hpp"

// An Oko row is a partition line without `machine`, prefixed with `lake_schema` and `uuid` fields.
namespace tl::oko {

using Uuid = std::array<std::uint8_t, 16>;

/// The inputs of a row's uuid. Strings are unescaped, null is an empty string, and `extra` is compact JSON.
struct UuidFields {
  std::string_view runtime, session, time, type, text, tool, model, extra;
};

Uuid compute_uuid(const UuidFields& fields);
/// Computes the uuid of a stored row, given its parsed `fields` and its raw `line`.
Uuid compute_uuid(json::Value fields, std::string_view line);

/// Whether `line` has the whitespace and field order that the lake writes, as `append_row` requires.
bool is_canonical(std::string_view line);
/// Serializes `fields` with the lake's whitespace and field order.
std::string format_canonical_line(json::Value fields);
/// The text of `extra` in a canonical line.
std::string_view get_extra_json(std::string_view line);

/// Appends the Oko row and a newline to `out`. `line` must be canonical and have no trailing newline.
void append_row(std::string& out, const Uuid& uuid, std::string_view line);

}  // namespace tl::oko
