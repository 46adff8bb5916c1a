// pi and omp: <root>/<project>/<timestamp>_<id>.jsonl. omp stores sub-agents in a directory with the same
// stem, and compresses archived sessions. PI_CODING_AGENT_DIR and PI_CODING_AGENT_SESSION_DIR apply to both
// clients.

#include "adapters/common/documents.hpp"
#include "adapters/pi/parser.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::pi {
namespace {

void add_shared_roots(const HomeEnvironment& home, std::vector<std::string>& roots) {
  if (!home.get_variable("PI_CODING_AGENT_SESSION_DIR").empty())
    roots.push_back(home.get_directory("PI_CODING_AGENT_SESSION_DIR", ""));
  if (!home.get_variable("PI_CODING_AGENT_DIR").empty())
    roots.push_back(join_path(home.get_directory("PI_CODING_AGENT_DIR", ""), "sessions"));
}

std::vector<std::string> get_pi_roots(const HomeEnvironment& home) {
  std::vector<std::string> roots{home.get_path(".pi/agent/sessions")};
  add_shared_roots(home, roots);
  return roots;
}

std::vector<std::string> read_pi_session_directory(const HomeEnvironment& home) {
  json::Parser parser;
  const std::string settings_path =
      join_path(home.get_directory("PI_CODING_AGENT_DIR", ".pi/agent"), "settings.json");
  const auto directory =
      home.resolve_path(read_client_settings(settings_path, parser)["sessionDir"].get_text());
  if (!directory) return {};
  return {*directory};
}

// `profiles` is a separate root, so that a running stream detects new profiles. Below it, only
// `<profile>/[agent/][archive/]sessions` contains sessions.
bool matches_omp_layout(std::string_view root, std::string_view relative_path) {
  if (get_file_name(root) != "profiles") return true;
  const auto names = split(relative_path, '/');
  std::size_t index = 1;
  for (const std::string_view optional_name : {"agent", "archive"}) {
    if (index < names.size() && names[index] == optional_name) ++index;
  }
  return index >= names.size() || names[index] == "sessions";
}

std::vector<std::string> get_omp_roots(const HomeEnvironment& home) {
  std::vector<std::string> roots;
  const auto add_base_roots = [&](const std::string& base, std::string_view agent_subdirectory) {
    roots.push_back(concat({base, agent_subdirectory, "/sessions"}));
    roots.push_back(concat({base, agent_subdirectory, "/archive/sessions"}));
    roots.push_back(concat({base, "/profiles"}));
  };
  // omp resolves a relative PI_CONFIG_DIR against the home directory.
  const std::string config = home.get_variable("PI_CONFIG_DIR");
  const bool is_path = config.starts_with('/') || config.starts_with("~/");
  add_base_roots(is_path ? home.get_directory("PI_CONFIG_DIR", "")
                         : to_absolute_path(home.get_path(get_non_empty(config, ".omp"))),
                 "/agent");
  add_base_roots(join_path(home.get_directory("XDG_DATA_HOME", ".local/share"), "omp"), "");
  add_shared_roots(home, roots);
  if (!home.get_variable("PI_CODING_AGENT_DIR").empty()) {
    roots.push_back(join_path(home.get_directory("PI_CODING_AGENT_DIR", ""), "archive/sessions"));
  }
  return roots;
}

bool should_descend(std::string_view relative_path) {
  return !is_one_of(get_file_name(relative_path), {"node_modules", ".git"});
}

std::string resolve_source_path(const HomeEnvironment& /*home*/, const std::string& path,
                                std::string_view relative_path) {
  // In a profile, JSONL files outside `sessions` are logs and not transcripts.
  const std::string_view root = std::string_view(path).substr(0, path.size() - relative_path.size());
  if (root.ends_with("/profiles/") && !relative_path.contains("/sessions/")) return "";
  return relative_path.ends_with(".jsonl") || relative_path.ends_with(".jsonl.gz") ? path : "";
}

enum class Client { unknown, pi, omp };

// Since version 16.3, an omp file starts with a title record. Older files are identified by their directory.
Client detect_client(const std::string& path) {
  const std::string agent_directory = path.substr(0, path.rfind("/sessions/"));
  if (path.ends_with(".gz") || path.contains("/.omp/") || exists(agent_directory + "/agent.db"))
    return Client::omp;
  constexpr std::size_t kPrefixBytes = 20;
  const auto file = File::open_if_present(path);
  const std::string prefix = file ? file->read_at(0, kPrefixBytes) : "";
  if (prefix.size() < kPrefixBytes) return Client::unknown;
  return prefix.contains(R"("title")") ? Client::omp : Client::pi;
}

template <Client client>
bool is_written_by(const std::string& path) {
  return detect_client(path) == client;
}

constexpr auto kOmpTools = std::to_array<ToolDeclaration>({
    {"read", ToolClass::read, {.path = "path"}},
    {"write", ToolClass::write, {.path = "path", .content = "content"}},
    {"edit", ToolClass::edit, {.path = "path"}},
    {"bash", ToolClass::shell, {.command = "command"}},
    {"task", ToolClass::delegate},
});

constexpr auto kPiTools = std::to_array<ToolDeclaration>({
    {"read", ToolClass::read, {.path = "path"}},
    {"write", ToolClass::write, {.path = "path", .content = "content"}},
    {"edit", ToolClass::edit, {.path = "path", .old_text = "oldText", .new_text = "newText"}},
    {"bash", ToolClass::shell, {.command = "command"}},
});

}  // namespace

extern const Adapter kOmp{.runtime = "omp",
                          .colour = {"#b65cc4", "#cf82db"},
                          .resume_command_prefix = "omp --resume ",
                          .tools = kOmpTools,
                          .get_roots = get_omp_roots,
                          .should_descend = should_descend,
                          .resolve_source_path = resolve_source_path,
                          .open_reader = open_reader,
                          .owns_source = is_written_by<Client::omp>,
                          .matches_layout = matches_omp_layout};
extern const Adapter kPi{.runtime = "pi",
                         .colour = {"#9c7352", "#bd9572"},
                         .resume_command_prefix = "pi --session ",
                         .tools = kPiTools,
                         .get_roots = get_pi_roots,
                         .should_descend = should_descend,
                         .resolve_source_path = resolve_source_path,
                         .open_reader = open_reader,
                         .owns_source = is_written_by<Client::pi>,
                         .read_configured_roots = read_pi_session_directory};

}  // namespace tl::adapters::pi
