#include "ingest/parent_sources.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "adapters/common/content.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "ingest/source_header.hpp"

namespace tl::ingest {
namespace {

class ParentSourceFinder {
 public:
  ParentSourceFinder(const storage::CursorStore& cursors, const adapters::SourceLocator& sources)
      : sources_(sources) {
    cursors.for_each([&](const std::string& path, const storage::Cursor& cursor) {
      if (cursor.state != storage::Cursor::State::history) return;
      for (const std::string_view uuid : adapters::find_uuids(get_file_name(path)))
        paths_by_session_.emplace(uuid, path);
      files_by_directory_.emplace(get_parent_path(path), HistoryFile{path, cursor.mtime_ms});
    });
  }

  [[nodiscard]] bool has_history() const { return !files_by_directory_.empty(); }

  std::vector<std::string> find_parent_paths(const adapters::Source& source) {
    const SourceHeader header = read_source_header(source, workspace_, batch_);
    std::vector<std::string> paths;
    const std::string search_text = concat({source.path, " ", header.session, " ", header.spawning_session});
    for (const std::string_view uuid : adapters::find_uuids(search_text)) {
      for (auto [entry, end] = paths_by_session_.equal_range(uuid); entry != end; ++entry)
        paths.push_back(entry->second);
    }
    const auto first_event = read_first_event(source, workspace_, batch_);
    if (!first_event) return paths;
    for (auto [entry, end] = files_by_directory_.equal_range(get_parent_path(source.path)); entry != end;
         ++entry) {
      // A file that was last written before the first event cannot contain it, so a new session reads none.
      HistoryFile& file = entry->second;
      if (file.mtime_ms >= static_cast<double>(first_event->time) &&
          read_first_event_id(file) == first_event->id)
        paths.push_back(file.path);
    }
    return paths;
  }

 private:
  struct HistoryFile {
    std::string path;
    double mtime_ms = 0;
    bool is_read = false;
    std::optional<Key> first_event_id;
  };

  std::optional<Key> read_first_event_id(HistoryFile& file) {
    if (std::exchange(file.is_read, true)) return file.first_event_id;
    if (const auto source = sources_.find_source(file.path))
      file.first_event_id =
          read_first_event(*source, workspace_, batch_).transform([](FirstEvent event) { return event.id; });
    return file.first_event_id;
  }

  const adapters::SourceLocator& sources_;
  std::multimap<std::string, std::string, std::less<>> paths_by_session_;
  std::multimap<std::string, HistoryFile, std::less<>> files_by_directory_;
  adapters::ReaderWorkspace workspace_;
  model::EventBatch batch_;
};

}  // namespace

void add_unread_parent_sources(std::vector<IngestTask>& tasks, const storage::CursorStore& cursors,
                               const adapters::SourceLocator& sources) {
  const auto is_first_read = [&](const IngestTask& task) {
    return cursors.find(task.source.path).value_or(storage::Cursor{}).offset == 0;
  };
  if (std::ranges::none_of(tasks, is_first_read)) return;
  ParentSourceFinder finder(cursors, sources);
  if (!finder.has_history()) return;

  std::set<std::string> paths;
  for (const IngestTask& task : tasks) paths.insert(task.source.path);
  // The loop also visits the tasks that it adds, since a parent can have a parent.
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    if (!is_first_read(tasks[index])) continue;
    for (const std::string& path : finder.find_parent_paths(tasks[index].source)) {
      if (!paths.insert(path).second) continue;
      if (auto source = sources.find_source(path)) tasks.push_back({*std::move(source)});
    }
  }
}

}  // namespace tl::ingest
