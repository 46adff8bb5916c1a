#include "model/row_writer.hpp"

namespace tl::model {
namespace {

void append_nullable(std::string& out, std::string_view prefix, mask::MaskedText text) {
  out += prefix;
  if (text.get_view().empty()) {
    out += "null";
  } else {
    json::append_string(out, text.get_view());
  }
}

}  // namespace

void append_row(std::string& out, std::string_view runtime, std::string_view iso_time, const MaskedRow& row) {
  out.append(R"({"ts":")").append(iso_time).append(R"(","runtime":")").append(runtime);
  append_nullable(out, R"(","machine":)", row.machine);
  append_nullable(out, R"(,"session_id":)", row.session);
  append_nullable(out, R"(,"project":)", row.project);
  out.append(R"(,"event_type":")").append(get_type_name(row.type)).append(R"(","text":)");
  json::append_string(out, row.text.get_view());
  append_nullable(out, R"(,"tool_name":)", row.tool);
  append_nullable(out, R"(,"model":)", row.model);
  if (row.usage != nullptr) {
    append_integer(out += R"(,"tokens_in":)", row.usage->get_tokens_in());
    append_integer(out += R"(,"tokens_out":)", row.usage->output);
  } else {
    out += R"(,"tokens_in":null,"tokens_out":null)";
  }
  out.append(R"(,"extra":)").append(row.extra.get_text()) += '}';
}

}  // namespace tl::model
