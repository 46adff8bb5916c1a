#include "adapters/codex/companions.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <ranges>

#include "adapters/common/content.hpp"
#include "adapters/common/documents.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::codex {
namespace {

template <class Value>
using StringMap = std::map<std::string, Value, std::less<>>;

struct ThreadNameIndex {
  StringMap<std::vector<ThreadName>> names;
  std::string last_thread_id;

  static ThreadNameIndex parse(std::string_view text) {
    ThreadNameIndex index;
    json::Parser parser;
    while (!text.empty()) {
      const json::Value entry = parser.parse(take_line(text));
      const std::string_view id = entry["id"].get_text();
      const std::string_view name = entry["thread_name"].get_text();
      if (id.empty() || trim(name).empty()) continue;
      index.last_thread_id = id;
      std::vector<ThreadName>& names = index.names[index.last_thread_id];
      if (names.empty() || names.back().text != name)
        names.push_back({std::string(name), entry["updated_at"].get_time()});
    }
    return index;
  }
};

struct ImportLedger {
  StringMap<std::string> claude_sessions;  // By thread id.

  static ImportLedger parse(std::string_view text) {
    ImportLedger ledger;
    json::Parser parser;
    for (const json::Value record : parser.parse(text)["records"].get_items()) {
      const std::string path = replace_all(record["source_path"].get_text(), "\\", "/");
      // Codex also imports from Cursor, whose sessions are not ingested.
      if (!path.contains("/agent-transcripts/"))
        ledger.claude_sessions[std::string(record["imported_thread_id"].get_text())] = get_file_stem(path);
    }
    return ledger;
  }
};

// Returns the parsed file at `path`, and parses it again only if its status has changed.
template <class Content>
std::shared_ptr<const Content> load_cached(const std::string& path, Freshness freshness) {
  constexpr Millis kMaxCacheAgeMs = 50;
  struct CacheEntry {
    std::optional<FileStatus> status;
    std::optional<Millis> check_time;
    std::shared_ptr<const Content> content = std::make_shared<const Content>();
  };
  struct Cache {
    std::mutex mutex;
    StringMap<CacheEntry> entries;
  };
  static Cache cache;
  const std::scoped_lock lock(cache.mutex);
  CacheEntry& entry = cache.entries[path];
  const Millis time = monotonic_now();
  if (freshness == Freshness::current || !entry.check_time || time - *entry.check_time > kMaxCacheAgeMs) {
    if (const auto status = get_file_status(path); status != entry.status) {
      entry.content = std::make_shared<const Content>(Content::parse(read_companion_file(path)));
      entry.status = status;
    }
    entry.check_time = time;
  }
  return entry.content;
}

// Returns an empty string if `rollout_path` is not below a CODEX_HOME session directory.
std::string get_companion_path(std::string_view rollout_path, std::string_view name) {
  for (const std::string_view directory : {"/archived_sessions/", "/sessions/"}) {
    if (const std::size_t offset = rollout_path.rfind(directory); offset != std::string_view::npos)
      return join_path(rollout_path.substr(0, offset), name);
  }
  return {};
}

// Searches the newest dates first.
std::string find_rollout(const std::string& directory, std::string_view thread_id, int max_depth) {
  const std::vector<DirectoryEntry> entries = list_directory(directory);
  for (const auto& [name, kind] : entries | std::views::reverse) {
    if (kind == FileKind::regular && name.starts_with("rollout-") && parse_thread_id(name) == thread_id)
      return join_path(directory, name);
    if (kind != FileKind::directory || max_depth == 0) continue;
    if (std::string path = find_rollout(join_path(directory, name), thread_id, max_depth - 1); !path.empty())
      return path;
  }
  return {};
}

}  // namespace

std::string_view parse_thread_id(std::string_view rollout_path) {
  constexpr std::size_t kUuidLength = 36;
  std::string_view name = get_file_name(rollout_path);
  name = name.substr(0, std::min(name.find('_'), name.find(".jsonl")));
  const std::string_view id = name.substr(name.size() - std::min(name.size(), kUuidLength));
  return is_uuid(id) ? id : "";
}

std::vector<ThreadName> find_thread_names(std::string_view rollout_path, Freshness freshness) {
  const std::string path = get_companion_path(rollout_path, kSessionIndexName);
  if (path.empty()) return {};
  const auto index = load_cached<ThreadNameIndex>(path, freshness);
  const auto match = index->names.find(parse_thread_id(rollout_path));
  return match == index->names.end() ? std::vector<ThreadName>() : match->second;
}

std::string find_last_named_rollout(std::string_view index_path) {
  constexpr int kDateDepth = 3;
  const auto index = load_cached<ThreadNameIndex>(std::string(index_path), Freshness::current);
  if (index->last_thread_id.empty()) return {};
  for (const std::string_view directory : {"sessions", "archived_sessions"}) {
    std::string path =
        find_rollout(join_path(get_parent_path(index_path), directory), index->last_thread_id, kDateDepth);
    if (!path.empty()) return path;
  }
  return {};
}

std::optional<ParentSession> find_import_source(std::string_view rollout_path, std::string_view thread_id) {
  const std::string path = get_companion_path(rollout_path, "external_agent_session_imports.json");
  if (path.empty()) return std::nullopt;
  const auto ledger = load_cached<ImportLedger>(path, Freshness::current);
  const auto match = ledger->claude_sessions.find(thread_id);
  if (match == ledger->claude_sessions.end() || match->second.empty()) return std::nullopt;
  return ParentSession{"claude", match->second};
}

}  // namespace tl::adapters::codex
