// Kimi Code: <root>/wd_*/session_*/agents/<agent>/wire.jsonl. The session's state.json has its project, its
// title and its fork or import source.

#include "adapters/common/documents.hpp"
#include "adapters/kimi/import_parser.hpp"
#include "adapters/kimi/wire_parser.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::kimi {
namespace {

constexpr std::string_view kMainWirePath = "agents/main/wire.jsonl";

std::string_view get_session_directory(std::string_view wire_path) {
  return get_parent_path(get_parent_path(get_parent_path(wire_path)));
}
std::string get_state_path(std::string_view wire_path) {
  return join_path(get_session_directory(wire_path), "state.json");
}
std::string get_client_file_path(std::string_view wire_path, std::string_view name) {
  return join_path(get_parent_path(get_parent_path(get_parent_path(get_session_directory(wire_path)))), name);
}

std::string find_project_in_index(std::string_view wire_path, json::Parser& parser) {
  const std::string_view directory = get_session_directory(wire_path);
  const std::string index = read_companion_file(get_client_file_path(wire_path, "session_index.jsonl"));
  const std::size_t match_offset = index.find(concat({"\"", get_file_name(directory), "\""}));
  if (match_offset == std::string::npos) return {};
  std::string_view remaining = std::string_view(index).substr(index.rfind('\n', match_offset) + 1);
  return std::string(parser.parse(take_line(remaining))["workDir"].get_text());
}

class KimiParser final : public RecordParser {
 public:
  KimiParser(std::string path, Emitter& out)
      : path_(std::move(path)), wire_parser_(get_client_file_path(path_, "config.toml")) {
    out.file_stem = out.session = get_file_name(get_session_directory(path_));
    out.is_sidechain = !path_.ends_with(kMainWirePath);
    if (out.is_sidechain) out.agent = get_file_name(get_parent_path(path_));
  }

  // A copied or imported wire file can be created before the state.json that identifies its source.
  bool prepare_pass(bool can_wait, Emitter& out) override {
    json::Parser parser;
    const json::Value state = parser.parse(read_companion_file(get_state_path(path_)));
    const bool has_state = state.is_object();
    if (has_state) on_state(state, out);
    if (out.project.empty() && !has_read_record_) out.project = find_project_in_index(path_, parser);
    return has_state || has_read_record_ || !can_wait || !out.project.empty();
  }

  void on_record(json::Value record, Emitter& out) override {
    const std::string_view type = record["type"].get_text();
    const bool is_first_record = !std::exchange(has_read_record_, true);
    if (import_parser_ && type == "context.append_message" && !record["time"]) {
      import_parser_->on_message(record["message"], out);
    } else if (type != "metadata") {
      wire_parser_.on_record(record, type, out);
    } else if (is_first_record) {
      // An import has the parent session's creation time, which does not identify the import.
      if (!import_parser_) wire_parser_.set_creation_time(record["created_at"].get_time().value_or(0));
      out.set_time(forked_at_ ? forked_at_ : record["created_at"].get_time());
      out.emit_meta(type, out.make_id(out.session, concat({"header/", out.agent})))
          .add_extra("protocol", record["protocol_version"])
          .add_extra("app", record["app_version"])
          .add_extra("parent_session_id", forked_from_);
      out.version = record["app_version"].get_text();
    }
    if (is_first_record) emit_title(out, title_);
  }

  [[nodiscard]] bool has_deferred_records() const override { return wire_parser_.has_deferred_records(); }
  void flush_deferred_records(Emitter& out) override { wire_parser_.flush_deferred_records(out); }

 private:
  void on_state(json::Value state, Emitter& out) {
    if (out.project.empty())
      out.project = get_non_empty(state["cwd"].get_text(), state["workDir"].get_text());
    if (out.is_sidechain) return;
    if (!import_parser_ && state["custom"]["imported_from"]) import_parser_.emplace(state["custom"]);
    forked_from_ = state["forkedFrom"].get_text();
    if (!forked_from_.empty()) forked_at_ = state["createdAt"].get_time();
    const std::string_view title = state["title"].get_text();
    if (title == title_ || is_one_of(title, {"New Session", "Imported session"})) return;
    title_ = title;
    if (has_read_record_) emit_title(out, title_);
  }

  const std::string path_;
  WireParser wire_parser_;
  bool has_read_record_ = false;
  std::optional<ImportParser> import_parser_;
  std::string title_;
  std::string forked_from_;
  std::optional<Millis> forked_at_;
};

std::vector<std::string> get_roots(const HomeEnvironment& home) {
  return {join_path(home.get_directory("KIMI_CODE_HOME", ".kimi-code"), "sessions")};
}

bool should_descend(std::string_view relative_path) {
  const std::size_t depth = get_path_depth(relative_path);
  return depth <= 2 || (depth <= 4 && split(relative_path, '/')[2] == "agents");
}

std::string resolve_source_path(const HomeEnvironment& /*home*/, const std::string& path,
                                std::string_view relative_path) {
  if (get_path_depth(relative_path) == 3 && get_file_name(relative_path) == "state.json")
    return join_path(get_parent_path(path), kMainWirePath);
  return get_path_depth(relative_path) == 5 && get_file_name(relative_path) == "wire.jsonl" &&
                 should_descend(get_parent_path(relative_path))
             ? path
             : "";
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& out) {
  return make_line_reader(path, std::make_unique<KimiParser>(path, out));
}

std::optional<FileStatus> get_status(const std::string& path) {
  return path.ends_with(kMainWirePath) ? get_combined_status(path, get_state_path(path))
                                       : get_file_status(path);
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"Read", ToolClass::read, {.path = "path"}},
    {"ReadMediaFile", ToolClass::read, {.path = "path"}},
    {"Write", ToolClass::write, {.path = "path", .content = "content"}},
    {"Edit", ToolClass::edit, {.path = "path", .old_text = "old_string", .new_text = "new_string"}},
    {"StrReplaceFile", ToolClass::edit, {.path = "path"}},
    {"Bash", ToolClass::shell, {.command = "command"}},
    {"Agent", ToolClass::delegate},
    {"AgentSwarm", ToolClass::delegate},
});

}  // namespace

extern const Adapter kKimi{.runtime = "kimi",
                           .colour = {"#74a83c", "#8dbf58"},
                           .resume_command_prefix = "kimi --session ",
                           .tools = kTools,
                           .get_roots = get_roots,
                           .should_descend = should_descend,
                           .resolve_source_path = resolve_source_path,
                           .open_reader = open_reader,
                           .get_status = get_status};

}  // namespace tl::adapters::kimi
