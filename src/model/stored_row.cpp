#include "model/stored_row.hpp"

namespace tl::model {
namespace {

bool is_valid_runtime_name(std::string_view runtime) {
  constexpr std::size_t kMaxNameBytes = 200;
  return !runtime.empty() && runtime.size() <= kMaxNameBytes && !runtime.contains('/') &&
         !runtime.contains('\0');
}

}  // namespace

std::optional<StoredRow> StoredRow::parse(json::Parser& parser, std::string_view line) {
  StoredRow row{.fields = parser.parse(line)};
  row.runtime = row.fields["runtime"].get_text();
  if (!is_valid_runtime_name(row.runtime)) return std::nullopt;
  row.session = row.fields["session_id"].get_text();
  row.extra = row.fields["extra"];
  row.usage_runtime = row.runtime;
  for (const auto [key, value] : row.extra.get_members()) {
    if (key == "event_id") row.id = Key::from_hex(value.get_text());
    if (key == "seq" && value.is_number() && value.get_integer() >= 0) row.seq = value.get_integer();
    if (key == "agent_id") row.agent = value.get_text();
    if (key == "original_runtime") row.usage_runtime = value.get_text();
    if (key == "legacy") row.is_legacy = value.is_true();
  }
  row.is_legacy = row.is_legacy || !row.id;
  return row;
}

bool StoredRow::is_conversation() const {
  return model::is_conversation(runtime, session) && !fields["ts"].get_text().empty();
}

Usage read_usage(json::Value extra, std::int64_t output_tokens) {
  Usage usage{.output = output_tokens};
  for (const UsageField& counter : kExtraUsageFields)
    usage.*counter.member = extra[counter.key].get_integer();
  return usage;
}

}  // namespace tl::model
