#include "ingest/unmigrated_sources.hpp"

#include "adapters/common/content.hpp"
#include "adapters/common/source_input.hpp"
#include "adapters/hooks/hooks.hpp"
#include "base/error.hpp"

namespace tl::ingest {
namespace {

// Returns the part of `path` that survives a move: the suffix from the component with the session id, which
// is the last UUID or else has the last digit. Rotation moves records between the hook logs, so they share
// one name.
std::string_view get_stable_name(std::string_view path) {
  if (adapters::is_hook_log(path)) return adapters::kHooks.runtime;
  if (adapters::SourceInput::is_compressed(path)) path = path.substr(0, path.rfind('.'));
  const std::vector<std::string_view> uuids = adapters::find_uuids(path);
  const std::size_t id_offset = uuids.empty() ? path.find_last_of("0123456789")
                                              : static_cast<std::size_t>(uuids.back().data() - path.data());
  return path.substr(path.rfind('/', id_offset) + 1);
}

}  // namespace

UnmigratedSources::UnmigratedSources(const storage::CursorStore& cursors) {
  cursors.for_each([&](const std::string& path, const storage::Cursor& cursor) {
    if (cursor.state == storage::Cursor::State::unmigrated)
      cursors_by_name_.emplace(get_stable_name(path), cursor);
  });
}

std::optional<storage::Cursor> UnmigratedSources::find_cursor(const std::string& path,
                                                              const storage::CursorStore& cursors) const {
  if (empty()) return std::nullopt;
  if (auto cursor = cursors.find(path))
    return cursor->state == storage::Cursor::State::unmigrated ? cursor : std::nullopt;
  const auto entry = cursors_by_name_.find(get_stable_name(path));
  return entry != cursors_by_name_.end() ? std::optional(entry->second) : std::nullopt;
}

void set_migration_error(storage::Cursor& cursor, const std::string& path, std::string masked_error) {
  storage::Cursor::Metadata metadata = cursor.metadata ? *cursor.metadata : storage::Cursor::Metadata{};
  metadata.problems.error = std::move(masked_error);
  metadata.failed_change_time_ns = get_change_time_ns(path);
  cursor.metadata = std::make_shared<storage::Cursor::Metadata>(std::move(metadata));
}

std::optional<std::string> find_migration_error(const storage::Cursor& cursor, const std::string& path) try {
  const File readable_file(path);
  if (!cursor.metadata || cursor.metadata->failed_change_time_ns != get_change_time_ns(path))
    return std::nullopt;
  return cursor.metadata->problems.error;
} catch (const IoError& error) {
  return error.what();
}

}  // namespace tl::ingest
