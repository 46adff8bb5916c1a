#include "adapters/source_locator.hpp"

#include <algorithm>
#include <utility>

#include "adapters/registry.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters {
namespace {

// Bounds the recursion through a cycle of symbolic links.
constexpr std::size_t kMaxDirectoryDepth = 10;

// Returns an empty string unless `path` is below `root`.
std::string_view get_relative_path(const SourceLocator::Root& root, std::string_view path) {
  return is_below(path, root.path) ? path.substr(root.path.size() + 1) : std::string_view();
}

bool matches_layout(const SourceLocator::Root& root, std::string_view relative_path) {
  return root.adapter->matches_layout == nullptr || root.adapter->matches_layout(root.path, relative_path);
}

bool should_descend_in_root(const SourceLocator::Root& root, std::string_view directory) {
  const std::string_view relative_path = get_relative_path(root, directory);
  return !relative_path.empty() && get_path_depth(relative_path) <= kMaxDirectoryDepth &&
         root.adapter->should_descend(relative_path) && matches_layout(root, relative_path);
}

[[noreturn]] void throw_unknown_runtime(const Settings::SourceRoot& root) {
  const std::vector<std::string> names(get_runtime_names().begin(), get_runtime_names().end());
  throw Error(concat({root.location, ": unknown runtime '", root.runtime, "' in [sources]; expected one of ",
                      join(names, ", ")}));
}

}  // namespace

SourceLocator::SourceLocator(HomeEnvironment home, const Settings& settings) : home_(std::move(home)) {
  // Roots from the user's settings take precedence over the adapters' roots.
  for (const Settings::SourceRoot& root : settings.source_roots) {
    const auto named_adapter = std::ranges::find(get_adapters(), root.runtime, &Adapter::runtime);
    if (named_adapter == get_adapters().end()) throw_unknown_runtime(root);
    if (!std::ranges::contains(roots_, root.path, &Root::path)) roots_.push_back({*named_adapter, root.path});
  }
  user_root_count_ = roots_.size();
  for (const Adapter* adapter : get_adapters()) {
    add_roots(*adapter, adapter->get_roots);
    if (adapter->read_configured_roots != nullptr) add_roots(*adapter, adapter->read_configured_roots);
    if (adapter->get_index_files == nullptr) continue;
    for (std::string& path : adapter->get_index_files(home_))
      index_files_.push_back({adapter, std::move(path)});
  }
}

void SourceLocator::add_roots(const Adapter& adapter,
                              std::vector<std::string> (*find_roots)(const HomeEnvironment&)) try {
  for (const std::string& path : find_roots(home_)) add_root(adapter, path);
} catch (const Error& error) {
  root_errors_.push_back({adapter.runtime, error.what()});
}

void SourceLocator::add_root(const Adapter& adapter, const std::string& path) {
  const auto existing_root = std::ranges::find(roots_, path, &Root::path);
  if (existing_root == roots_.end()) {
    roots_.push_back({&adapter, path});
  } else if (std::cmp_greater_equal(existing_root - roots_.begin(), user_root_count_) &&
             existing_root->adapter != &adapter && !existing_root->is_shared &&
             adapter.owns_source != nullptr && existing_root->adapter->owns_source != nullptr) {
    existing_root->is_shared = true;
    roots_.push_back({&adapter, path, true});
  }
}

std::vector<SourceLocator::RootName> SourceLocator::list_client_roots() const {
  std::vector<RootName> names;
  for (const Root& root : std::span(roots_).subspan(user_root_count_)) {
    const bool is_in_home = is_below(root.path, home_.directory) && home_.directory != "/";
    names.emplace_back(
        root.adapter->runtime,
        to_valid_utf8(is_in_home ? '~' + root.path.substr(home_.directory.size()) : root.path));
  }
  return names;
}

void SourceLocator::set_client_roots(std::span<const RootName> names) {
  roots_.resize(user_root_count_);
  for (const auto& [runtime, path] : names) {
    const auto adapter = std::ranges::find(get_adapters(), runtime, &Adapter::runtime);
    if (const auto resolved_path = home_.resolve_path(path); resolved_path && adapter != get_adapters().end())
      add_root(**adapter, *resolved_path);
  }
  // Reread the clients' settings, since they can add a root at any time.
  const auto is_root = [&](const std::string& path) {
    return std::ranges::contains(roots_, path, &Root::path);
  };
  root_errors_.clear();
  for (const Adapter* adapter : get_adapters()) {
    if (adapter->read_configured_roots != nullptr && std::ranges::all_of(adapter->get_roots(home_), is_root))
      add_roots(*adapter, adapter->read_configured_roots);
  }
}

SourceListing SourceLocator::list_sources(std::string_view runtime) const {
  SourceListing listing;
  for (const ListingError& error : root_errors_) {
    if (runtime.empty() || error.runtime == runtime) listing.errors.push_back(error);
  }
  for (const Root& root : roots_) {
    if (runtime.empty() || root.adapter->runtime == runtime) walk_directory(root, root.path, listing);
  }
  std::ranges::sort(listing.sources, {}, &Source::path);
  const auto duplicates = std::ranges::unique(listing.sources, {}, &Source::path);
  listing.sources.erase(duplicates.begin(), duplicates.end());
  return listing;
}

void SourceLocator::walk_directory(const Root& root, const std::string& directory,
                                   SourceListing& listing) const {
  std::vector<DirectoryEntry> entries;
  try {
    entries = list_directory(directory);
  } catch (const IoError& error) {
    listing.errors.push_back({root.adapter->runtime, error.what()});
  }
  for (const auto& [name, kind] : entries) {
    const std::string path = join_path(directory, name);
    std::optional<Source> candidate;
    try {
      if (kind == FileKind::directory ||
          (kind == FileKind::unknown && should_descend_in_root(root, path) && is_directory(path))) {
        if (should_descend_in_root(root, path)) walk_directory(root, path, listing);
      } else if (auto source = inspect_source(path, candidate); source && source->adapter == root.adapter) {
        listing.sources.push_back(*std::move(source));
      }
    } catch (const IoError& error) {
      // A transcript and its companion file fail with the same message.
      if (!std::ranges::contains(listing.errors, error.what(), &ListingError::message))
        listing.errors.push_back({root.adapter->runtime, error.what()});
    }
  }
}

std::optional<Source> SourceLocator::find_source(const std::string& path) const {
  std::optional<Source> candidate;
  try {
    const auto index_file = std::ranges::find(index_files_, path, &IndexFile::path);
    return inspect_source(index_file == index_files_.end()
                              ? path
                              : index_file->adapter->resolve_source_path(home_, path, get_file_name(path)),
                          candidate);
  } catch (const IoError&) {
    return candidate;
  }
}

std::optional<Source> SourceLocator::inspect_source(const std::string& path,
                                                    std::optional<Source>& candidate) const {
  for (const Root& root : roots_) {
    const std::string_view relative_path = get_relative_path(root, path);
    if (relative_path.empty() || !matches_layout(root, get_relative_path(root, get_parent_path(path))))
      continue;
    std::string source = root.adapter->resolve_source_path(home_, path, relative_path);
    if (source.empty() || is_superseded(root) || (root.is_shared && !root.adapter->owns_source(source)))
      continue;
    candidate = Source{root.adapter, std::move(source), {}};
    candidate->status = root.adapter->get_status(candidate->path).value_or(FileStatus{});
    if (candidate->status.kind == FileKind::regular) return std::move(candidate);
  }
  return std::nullopt;
}

bool SourceLocator::should_descend(std::string_view directory) const {
  return std::ranges::any_of(roots_,
                             [&](const Root& root) { return should_descend_in_root(root, directory); });
}

bool SourceLocator::is_superseded(const Root& root) const {
  return root.adapter->is_superseded != nullptr && root.adapter->is_superseded(home_, root.path);
}

}  // namespace tl::adapters
