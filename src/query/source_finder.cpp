#include "query/source_finder.hpp"

#include <algorithm>

#include "adapters/common/content.hpp"
#include "adapters/registry.hpp"
#include "adapters/source_locator.hpp"
#include "base/path.hpp"
#include "ingest/source_header.hpp"
#include "ingest/source_state.hpp"
#include "storage/cursors.hpp"

namespace tl::query {
namespace {

// A source path contains at least this many leading bytes of its session id.
constexpr std::size_t kIdPrefixBytes = 8;

// Returns the id of the session whose main thread is in `path`, or an empty string for a sub-agent's source.
std::string read_session_id(const adapters::Adapter& adapter, const std::string& path) {
  const adapters::Source source{.adapter = &adapter, .path = path};
  // Most paths contain the session id, which avoids reading the file.
  const ingest::SourceState initial_state(source);
  if (!initial_state.emitter.agent.empty()) return "";
  if (!initial_state.emitter.is_sidechain && adapters::is_uuid(initial_state.emitter.session))
    return initial_state.emitter.session;
  adapters::ReaderWorkspace workspace;
  model::EventBatch batch;
  const ingest::SourceHeader header = ingest::read_source_header(source, workspace, batch);
  if (header.session.empty()) throw Error("cannot read the session id in " + path);
  return header.is_sidechain && header.spawning_session.empty() ? "" : header.session;
}

std::vector<std::string> list_source_paths(const adapters::Adapter& adapter) {
  adapters::SourceListing listing =
      adapters::SourceLocator(adapters::HomeEnvironment::from_environment(), load_settings())
          .list_sources(adapter.runtime);
  if (!listing.errors.empty()) throw Error(listing.errors.front().message);
  std::vector<std::string> paths;
  paths.reserve(listing.sources.size());
  for (adapters::Source& source : listing.sources) paths.push_back(std::move(source.path));
  return paths;
}

}  // namespace

SourceFinder::SourceFinder(const storage::Layout& layout) {
  try {
    const storage::CursorStore cursors(layout);
    if (!cursors.has_file()) return;
    std::vector<std::string>& paths = cursor_paths_.emplace();
    cursors.for_each([&](const std::string& path, const storage::Cursor&) { paths.push_back(path); });
  } catch (const Error&) {
    cursor_paths_.reset();  // Corrupt cursors are fatal for writers, but must not fail a read.
  }
}

bool SourceFinder::is_source_missing(const SessionRef& session) {
  const auto all_adapters = adapters::get_adapters();
  const auto adapter = std::ranges::find(all_adapters, session.runtime, &adapters::Adapter::runtime);
  if (!cursor_paths_ || adapter == all_adapters.end()) return false;
  try {
    return !has_source_with_cursor(**adapter, session.id) && !has_listed_source(**adapter, session.id);
  } catch (const Error&) {
    return false;  // An unreadable source is not reported as missing.
  }
}

// Fast path. Also finds sources in a directory that is configured only in the writer's environment.
bool SourceFinder::has_source_with_cursor(const adapters::Adapter& adapter,
                                          const std::string& session_id) const {
  const std::string_view prefix = std::string_view(session_id).substr(0, kIdPrefixBytes);
  const auto home = adapters::HomeEnvironment::from_environment();
  return std::ranges::any_of(cursor_paths_.value(), [&](const std::string& path) {
    if (adapter.has_session != nullptr) {
      return adapter.resolve_source_path(home, path, get_file_name(path)) == path &&
             adapter.get_status(path) && adapter.has_session(path, session_id);
    }
    return path.contains(prefix) && adapter.get_status(path) && read_session_id(adapter, path) == session_id;
  });
}

// Slow path, for a new or moved source that has no cursor yet.
bool SourceFinder::has_listed_source(const adapters::Adapter& adapter, const std::string& session_id) {
  if (adapter.has_session != nullptr) {
    return std::ranges::any_of(list_source_paths(adapter), [&](const std::string& path) {
      return adapter.has_session(path, session_id);
    });
  }
  if (!listed_sessions_.contains(adapter.runtime)) {
    std::set<std::string> session_ids;
    for (const std::string& path : list_source_paths(adapter))
      session_ids.insert(read_session_id(adapter, path));
    listed_sessions_[adapter.runtime] = std::move(session_ids);
  }
  return listed_sessions_[adapter.runtime].contains(session_id);
}

}  // namespace tl::query
