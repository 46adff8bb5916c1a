#include "frontends/mcp/response_page.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::mcp {
namespace {

constexpr std::size_t kReservedTrailerBytes = 400 + kMaxWarningBytes;

std::size_t get_escaped_size(char byte) {
  if (byte == '"' || byte == '\\' || byte == '\n') return 2;
  return static_cast<unsigned char>(byte) < ' ' ? 6 : 1;
}

void write_truncated_json(json::Writer& out, json::Value value, std::size_t max_string_bytes) {
  if (value.is_string()) {
    out.add_value(truncate_with_notice(value.get_text(), max_string_bytes));
  } else if (value.is_array()) {
    out.begin_array();
    for (const json::Value item : value.get_items()) write_truncated_json(out, item, max_string_bytes);
    out.end();
  } else if (value.is_object()) {
    out.begin_object();
    for (const auto& [key, member] : value.get_members()) {
      if (member) write_truncated_json(out.add_key(key), member, max_string_bytes);
    }
    out.end();
  } else {
    out.add_value(value);
  }
}

}  // namespace

std::string_view get_prefix_within_limit(std::string_view text, std::size_t max_bytes) {
  std::size_t end = 0;
  for (std::size_t used_bytes = 0;
       end < text.size() && (used_bytes += get_escaped_size(text[end])) <= max_bytes;)
    ++end;
  while (end > 0 && end < text.size() && is_continuation_byte(text[end])) --end;
  return text.substr(0, end);
}

std::string truncate_with_notice(std::string_view text, std::size_t max_bytes) {
  const std::string_view prefix = get_prefix_within_limit(text, max_bytes);
  if (prefix.size() == text.size()) return std::string(text);
  return tl::format("{}… [{} more characters]", prefix, count_characters(text.substr(prefix.size())));
}

std::string truncate_json_strings(std::string_view document, std::size_t max_string_bytes) {
  json::Parser parser;
  const json::Value value = parser.parse(document);
  if (!value) return std::string(document);  // The parser rejects integers wider than 64 bits.
  json::Writer out;
  write_truncated_json(out, value, max_string_bytes);
  return out.take_text();
}

void write_truncated_field(json::Writer& out, const json::Field& field, std::size_t max_string_bytes) {
  if (const auto* text = std::get_if<std::string>(&field.content)) {
    out.add_field(field.name, truncate_with_notice(to_valid_utf8(*text), max_string_bytes));
  } else if (const auto* value = std::get_if<json::Value>(&field.content)) {
    if (*value) write_truncated_json(out.add_key(field.name), *value, max_string_bytes);
  } else if (const auto* members = std::get_if<json::Fields>(&field.content)) {
    out.add_key(field.name).add_raw(serialize_truncated_fields(*members, max_string_bytes));
  } else if (!std::holds_alternative<std::nullptr_t>(field.content)) {
    json::write_field(out, field);
  }
}

std::string serialize_truncated_fields(const json::Fields& fields, std::size_t max_string_bytes) {
  json::Writer out;
  out.begin_object();
  for (const json::Field& field : fields) write_truncated_field(out, field, max_string_bytes);
  return out.end().take_text();
}

std::string format_offset_arguments(std::size_t offset) { return tl::format(R"({{"offset":{}}})", offset); }

bool is_own_response(std::string_view text) {
  constexpr std::size_t kMaxWrapperBytes = 200;
  return replace_all(text.substr(0, kMaxWrapperBytes), "\\", "")
      .contains(concat({R"({"from":")", kServerName}));
}

std::string add_stale_warning(std::string_view response, std::string_view warning) {
  response.remove_suffix(1);
  return concat(
      {response, R"(,"behind":)", json::quote_string(truncate_with_notice(warning, kMaxWarningBytes)), "}"});
}

ResponsePage::ResponsePage(std::string_view list_key,
                           const std::function<void(json::Writer&)>& write_header) {
  out_.begin_object().add_field("from", kServerName);
  if (write_header) write_header(out_);
  out_.add_key(list_key).begin_array();
  if (get_remaining_bytes() == 0)
    throw Error(tl::format("response size {} exceeds the limit of {} bytes; select fewer columns",
                           out_.get_text().size() + kReservedTrailerBytes, kMaxResponseBytes));
}

std::size_t ResponsePage::get_remaining_bytes() const {
  return kMaxResponseBytes - std::min(kMaxResponseBytes, out_.get_text().size() + kReservedTrailerBytes);
}

bool ResponsePage::add(std::string_view item) {
  if (item.size() > get_remaining_bytes()) {
    if (item_count_ > 0) return false;
    throw Error(
        tl::format("a single row of {} bytes does not fit in the response limit of {} bytes; select fewer or "
                   "shorter columns",
                   item.size(), kMaxResponseBytes));
  }
  out_.add_raw(item);
  ++item_count_;
  return true;
}

std::string ResponsePage::finish(std::string_view next_arguments, std::string_view note) {
  out_.end().add_key("next").add_raw(get_non_empty(next_arguments, "null"));
  if (!note.empty()) out_.add_field("note", note);
  return out_.end().take_text();
}

}  // namespace tl::mcp
