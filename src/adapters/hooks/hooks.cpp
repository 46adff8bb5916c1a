#include "adapters/hooks/hooks.hpp"

#include "adapters/common/content.hpp"
#include "adapters/common/line_reader.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters {
namespace {

constexpr std::string_view kHookLogDirectory = ".hooks-adaptive";

std::string find_first_identifier(json::Value record, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (std::string text = format_identifier(record[key]); !text.empty()) return text;
  }
  return {};
}

// Records have no unique id and are never rewritten, so their content identifies them across log rotation.
std::string make_record_fingerprint(json::Value record) {
  std::string fingerprint = std::to_string(hash_text_shape(record["reason"].serialize()));
  for (const std::string_view key : {"id", "event", "decision", "tool", "code", "ms"})
    record[key].append_to(fingerprint);
  return fingerprint;
}

class HookLogParser final : public RecordParser {
 public:
  void on_record(json::Value record, Emitter& out) override {
    if (!record["ts"]) return;
    out.set_time(record["ts"]);
    out.session = find_first_identifier(record, {"session_id", "sessionId", "session"});
    out.project = find_first_identifier(record, {"project", "cwd"});
    EventBuilder builder =
        out.emit(Type::hook_decision, out.make_occurrence_id(make_record_fingerprint(record)));
    builder.set_tool(format_identifier(record["id"])).set_arguments(record["reason"]);
    for (const std::string_view key : {"event", "decision", "tool", "code", "ms", "timedOut", "infra"}) {
      if (const json::Value value = record[key]) builder.add_json_extra(key, value.serialize());
    }
  }
};

}  // namespace

std::string get_ready_directory(const HomeEnvironment& home) {
  return home.get_directory("HOOKS_ADAPTIVE_SEGMENTS_READY",
                            concat({kHookLogDirectory, "/telemetry-segments/ready"}));
}

bool is_hook_log(std::string_view path) {
  return is_one_of(get_file_name(path), {"telemetry.jsonl", "telemetry.prev.jsonl"});
}

std::string format_identifier(json::Value value) {
  return value.is_number() ? value.serialize() : std::string(value.get_text());
}

constexpr Adapter kHooks{
    .runtime = "hooks",
    .colour = {"#adb5be", "#58626e"},
    .get_roots =
        [](const HomeEnvironment& home) {
          return std::vector{home.get_path(kHookLogDirectory), get_ready_directory(home)};
        },
    .should_descend = [](std::string_view) { return false; },
    .resolve_source_path =
        [](const HomeEnvironment&, const std::string& path, std::string_view relative_path) {
          return get_path_depth(relative_path) == 1 && is_hook_log(path) ? path : "";
        },
    .open_reader = [](const std::string& path,
                      Emitter&) { return make_line_reader(path, std::make_unique<HookLogParser>()); },
    .is_superseded =
        [](const HomeEnvironment& home, const std::string& root) {
          return root == home.get_path(kHookLogDirectory) && is_directory(get_ready_directory(home));
        },
};

}  // namespace tl::adapters
