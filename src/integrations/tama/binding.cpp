#include "integrations/tama/binding.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/symlinks.hpp"
#include "base/text.hpp"
#include "integrations/tama/commit_record.hpp"

namespace tl::tama {
namespace {

bool is_lake(const std::string& root) {
  return !root.empty() && exists(storage::Layout(root).get_cursors_path());
}

// Returns the lake root in the output paths of a commit record or an acknowledgement, or an empty string.
std::string find_output_root(json::Value record) {
  const std::string_view output_path = record["outputs"].at(0)["path"].get_text();
  const std::size_t end = output_path.rfind("/events/runtime=");
  return end == std::string_view::npos ? "" : std::string(output_path.substr(0, end));
}

// Formats 0 and 1 have no binding file, so derive the lake root from the output paths in the latest
// acknowledgement.
std::string find_acknowledging_lake(const std::string& tama_directory) {
  json::Parser parser;
  std::vector<FileEntry> files = stat_files(join_path(tama_directory, "acked"), ".ack.json");
  std::ranges::sort(files, std::greater(), [](const FileEntry& file) { return file.status.mtime_ms; });
  for (const FileEntry& file : files) {
    const json::Value acknowledgement = parser.parse(read_file_if_present(file.path).value_or(""));
    if (std::string root = find_output_root(acknowledgement); !root.empty()) return root;
  }
  return {};
}

// Whether the lake with these `cursors` is the one that was at `previous_root`. A trial lake has commit
// records too, but with its own root and commit ids.
bool was_moved_from(const std::string& previous_root, const std::string& tama_directory,
                    const storage::CursorStore& cursors) {
  json::Parser parser;
  bool is_same_lake = false;
  cursors.for_each([&](const std::string& key, const storage::Cursor& cursor) {
    if (is_same_lake || !key.starts_with("hooks:") || !cursor.metadata) return;
    const json::Value record = parser.parse(cursor.metadata->record);
    const std::string recorded_root = find_output_root(record);
    const std::string commit_id(record["commitId"].get_text());
    const std::string path = get_acknowledgement_path(tama_directory, record["segmentId"].get_text());
    is_same_lake =
        (!recorded_root.empty() && resolve_symlinks(recorded_root) == resolve_symlinks(previous_root)) ||
        parser.parse(read_file_if_present(path).value_or(""))["lakeCommitId"].get_text() == commit_id;
  });
  return is_same_lake;
}

}  // namespace

std::optional<std::string> bind_to_segments(storage::Writer& writer, const std::string& ready_directory,
                                            const std::string& home_directory, Mode mode) {
  const std::string tama_directory(get_parent_path(ready_directory));
  const std::string binding_path = join_path(tama_directory, "bound-lake");
  const std::string root = resolve_symlinks(writer.get_layout().get_root());
  const std::string recorded_root(trim(read_file_if_present(binding_path).value_or("")));
  const std::string previous_root =
      recorded_root.empty() ? find_acknowledging_lake(tama_directory) : recorded_root;
  const std::string owner_root =
      is_lake(previous_root) ? previous_root : join_path(home_directory, ".transcript-lake");

  const auto was_moved = [&] {
    return !previous_root.empty() && was_moved_from(previous_root, tama_directory, writer.get_cursors());
  };
  if (is_lake(owner_root) ? resolve_symlinks(owner_root) != root : mode != Mode::bind && !was_moved()) {
    return tl::format(
        "Tama's segments are stored but not acknowledged, so that they remain available to {}. To bind this "
        "lake instead, write its path to {}",
        is_lake(owner_root) ? owner_root : "the default lake", binding_path);
  }
  if (recorded_root != root) write_atomically(writer.get_disk(), binding_path, root + '\n');
  return std::nullopt;
}

}  // namespace tl::tama
