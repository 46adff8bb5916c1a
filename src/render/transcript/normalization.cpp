#include "render/transcript/normalization.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/transcript/rewriter.hpp"

namespace tl::transcript {
namespace {

using Boundary = Rewriter::Boundary;

// Encodes `path` as Claude Code and Qwen Code name a project directory: each UTF-16 code unit that is not an
// ASCII letter or digit becomes a dash.
std::string encode_with_dashes(std::string_view path) {
  std::string out;
  while (!path.empty()) {
    const char32_t code_point = take_character(path);
    const bool is_preserved = code_point < 0x80 && is_alphanumeric(static_cast<char>(code_point));
    out.append(code_point > 0xFFFF ? 2 : 1, is_preserved ? static_cast<char>(code_point) : '-');
  }
  return out;
}

std::string percent_encode(std::string_view path) {
  std::string out;
  for (const char c : path) {
    const bool is_preserved = is_word_byte(c) || c == '/' || c == '.' || c == '~';
    out += is_preserved ? std::string(1, c) : tl::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

void add_directory_replacements(Rewriter& rewriter, std::string_view path, std::string_view name) {
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.size() < 2) return;
  const std::string token = make_placeholder(name);
  const std::string quoted_path = json::quote_string(path);
  const std::string url = percent_encode(path);
  // On macOS, /tmp and /var are symlinks into /private.
  const std::string private_alias =
      path.starts_with("/private/") ? std::string(path.substr(8)) : concat({"/private", path});
  for (const std::string& variant :
       {std::string(path), private_alias, quoted_path.substr(1, quoted_path.size() - 2), url,
        replace_all(url, "/", "%2F"), replace_all(path, " ", "\\ "), replace_all(path, "/", "\\/"),
        to_hex(sha256(path))}) {
    rewriter.add_literal(variant, token, Boundary::path);
  }
  // The dash-encoded form of `/app` is `-app`, which looks like a flag, so it is replaced only after a slash.
  const bool is_top_level = path.rfind('/') == 0;
  for (const std::string& variant : {encode_with_dashes(path), replace_all(path, "/", "-")}) {
    if (is_top_level) {
      rewriter.add_literal(concat({"/", variant}), concat({"/", token}), Boundary::path);
    } else {
      rewriter.add_literal(variant, token, Boundary::word);
    }
  }
}

void add_run_directories(Rewriter& rewriter, const AgentRun& run) {
  add_directory_replacements(rewriter, run.project, "cwd");
  StringList other_directories;
  for (const Step& step : run.steps) {
    const std::string& project = step.directory;
    if (step.is_incidental || project.empty() || project == run.project || step.row.is_hook() ||
        contains_word(other_directories, project))
      continue;
    if (is_below(project, run.project) || is_below(run.project, project)) continue;
    other_directories.push_back(project);
    add_directory_replacements(rewriter, project, tl::format("cwd-{}", other_directories.size() + 1));
  }
  add_directory_replacements(rewriter, find_home_directory(run.project), "home");
}

void add_run_ids(Rewriter& rewriter, const AgentRun& run) {
  for (const Step& step : run.steps) {
    if (step.is_incidental) continue;
    if (step.has_type(kSubAgentEventType)) rewriter.assign_placeholder("agent", step.row.agent_id);
    if (step.has_type("tool_call") && !step.row.call_id.empty())
      rewriter.assign_placeholder("call", step.row.call_id);
  }
  const std::string session_placeholder = make_placeholder("session");
  std::string_view previous_id;
  for (const Step& step : run.steps) {
    const std::string_view id = step.row.session_id;
    if (std::exchange(previous_id, id) != id && is_distinctive(id))
      rewriter.add_literal(id, session_placeholder, Boundary::word);
  }
}

}  // namespace

std::string_view find_home_directory(std::string_view path) {
  if (path == "/root" || path.starts_with("/root/")) return "/root";
  for (const std::string_view parent : {"/home/", "/Users/", "\\Users\\"}) {
    const std::size_t position = path.find(parent);
    if (position != std::string_view::npos)
      return path.substr(0, path.find(parent.back(), position + parent.size()));
  }
  return {};
}

void normalize_run(AgentRun& run) {
  Rewriter rewriter(get_rule().patterns, run.session.runtime);
  // Escape the opening bracket, so that literal text cannot be mistaken for a placeholder.
  rewriter.add_literal("⟨", "⟨⟨", Boundary::none);
  add_run_directories(rewriter, run);
  add_run_ids(rewriter, run);
  for (Step& step : run.steps) {
    if (step.is_incidental) continue;
    edit_texts(step, [&](std::string_view name, std::string_view text, std::string& edited) {
      const auto id_category = get_rule().id_arguments.find(name);
      const std::string* id = id_category == get_rule().id_arguments.end()
                                  ? nullptr
                                  : rewriter.find_placeholder(id_category->second, text);
      if (id == nullptr) return rewriter.rewrite(text, step, edited);
      edited = *id;
      return true;
    });
  }
}

}  // namespace tl::transcript
