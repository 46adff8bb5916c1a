#include "operations/migrate/row_patch.hpp"

#include "base/json_writer.hpp"
#include "operations/row_masker.hpp"

namespace tl::operations {
namespace {

void write_patched_value(json::Writer& out, const RowPatch::Values& values, std::string_view key,
                         json::Value stored_value) {
  if (const auto entry = values.find(key); entry != values.end()) {
    out.add_key(key).add_raw(entry->second);
  } else if (stored_value.get_type() != json::Type::missing) {
    out.add_field(key, stored_value);
  }
}

}  // namespace

std::string RowPatch::apply_to(json::Value row) const {
  const auto is_trailing = [](std::string_view key) {
    return std::ranges::contains(kTrailingExtraKeys, key);
  };
  json::Writer out;
  out.begin_object();
  for (const auto [key, value] : row.get_members()) {
    if (key != "extra") write_patched_value(out, fields, key, value);
  }
  const json::Value stored_extra = row["extra"];
  out.add_key("extra").begin_object();
  for (const auto [key, value] : stored_extra.get_members()) {
    if (!is_trailing(key)) write_patched_value(out, extra, key, value);
  }
  for (const auto& [key, value] : extra) {
    if (!is_trailing(key) && stored_extra[key].get_type() == json::Type::missing)
      out.add_key(key).add_raw(value);
  }
  for (const std::string_view key : kTrailingExtraKeys)
    write_patched_value(out, extra, key, stored_extra[key]);
  return out.end().end().take_text();
}

}  // namespace tl::operations
