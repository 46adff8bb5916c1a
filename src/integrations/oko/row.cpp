#include "integrations/oko/row.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "model/row_writer.hpp"

namespace tl::oko {
namespace {

// Quotes inside strings are escaped, so these can only match a key.
constexpr std::string_view kMachineKey = R"(,"machine":)";
constexpr std::string_view kSessionKey = R"(,"session_id":)";
constexpr std::string_view kExtraKey = R"(,"extra":)";

}  // namespace

Uuid compute_uuid(const UuidFields& fields) {
  const auto& [runtime, session, time, type, text, tool, model, extra] = fields;
  const Sha256 digest = sha256({runtime, "\n", session, "\n", time, "\n", type, "\n", text, "\n", tool, "\n",
                                model, "\n", extra, "\n"});
  Uuid uuid;
  std::copy_n(digest.begin(), uuid.size(), uuid.begin());
  return uuid;
}

Uuid compute_uuid(json::Value fields, std::string_view line) {
  return compute_uuid({fields["runtime"].get_text(), fields["session_id"].get_text(), fields["ts"].get_text(),
                       fields["event_type"].get_text(), fields["text"].get_text(),
                       fields["tool_name"].get_text(), fields["model"].get_text(),
                       is_canonical(line) ? get_extra_json(line) : fields["extra"].serialize()});
}

bool is_canonical(std::string_view line) {
  const std::size_t session_offset = line.find(kSessionKey);
  return line.starts_with(R"({"ts":")") && line.ends_with("}}") && session_offset != std::string_view::npos &&
         line.find(kMachineKey) < session_offset && line.rfind(kExtraKey) != std::string_view::npos;
}

std::string format_canonical_line(json::Value fields) {
  json::Writer line;
  line.begin_object();
  for (const std::string_view key : model::kRowFields) {
    line.add_field(key, fields[key]);
  }
  return line.end().take_text();
}

std::string_view get_extra_json(std::string_view line) {
  const std::string_view suffix = line.substr(line.find(kExtraKey) + kExtraKey.size());
  return suffix.substr(0, suffix.size() - 1);
}

void append_row(std::string& out, const Uuid& uuid, std::string_view line) {
  const std::size_t machine_offset = line.find(kMachineKey);
  append_hex(out += R"({"lake_schema":"oko-import-v1","uuid":")", uuid);
  out.append("\",")
      .append(line.substr(1, machine_offset - 1))
      .append(line.substr(line.find(kSessionKey, machine_offset))) += '\n';
}

}  // namespace tl::oko
