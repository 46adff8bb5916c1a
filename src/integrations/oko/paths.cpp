#include "integrations/oko/paths.hpp"

#include "base/path.hpp"
#include "base/text.hpp"
#include "storage/conflict_copies.hpp"

namespace tl::oko {

std::string get_directory(const storage::Layout& layout) { return layout.get_projection_directory(); }

std::string get_file_path(const storage::Layout& layout, std::string_view runtime, std::string_view session) {
  return concat(
      {get_directory(layout), "/runtime=", runtime, "/", to_hex(sha256({runtime, "\n", session})), ".jsonl"});
}

std::optional<storage::SessionKey> parse_session_key(std::string_view path) {
  const std::string_view name = get_file_stem(path);
  if (!path.ends_with(".jsonl") || name.size() != 2 * sizeof(Sha256)) return std::nullopt;
  return Key::from_hex(name.substr(0, 2 * sizeof(Key))).transform([](Key key) { return key.high; });
}

std::vector<std::string> list_copies(const storage::Layout& layout) {
  const std::string directory = get_directory(layout);
  std::vector<std::string> paths = list_files(directory);
  std::erase_if(paths, [&](std::string_view path) {
    if (!get_file_name(path).contains(".jsonl") || AtomicFile::is_staging_path(path)) return true;
    return get_parent_path(get_parent_path(path)) == directory &&
           !storage::is_runtime_directory_copy(get_file_name(get_parent_path(path))) &&
           path.ends_with(".jsonl") &&
           get_file_stem(path).find_first_not_of("0123456789abcdef") == std::string_view::npos;
  });
  return paths;
}

}  // namespace tl::oko
