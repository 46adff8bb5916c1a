#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/adapter.hpp"
#include "config/settings/settings.hpp"

namespace tl::adapters {

struct Source {
  const Adapter* adapter = nullptr;
  std::string path;
  FileStatus status;
};

/// A directory, source or settings file that could not be inspected.
struct ListingError {
  std::string_view runtime;
  std::string message;
};

struct SourceListing {
  std::vector<Source> sources;
  std::vector<ListingError> errors;
};

/// Finds the sources below the root directories of all clients.
class SourceLocator {
 public:
  struct Root {
    const Adapter* adapter;
    std::string path;
    bool is_shared = false;  ///< Another client uses the same directory.
  };

  struct IndexFile {
    const Adapter* adapter;
    std::string path;
  };

  /// Throws `Error` if the settings name a runtime that has no adapter.
  SourceLocator(HomeEnvironment home, const Settings& settings);

  /// A runtime, and a path that starts with `~/` if it is below HOME.
  using RootName = std::pair<std::string, std::string>;
  /// Returns the roots that come from the adapters and not from the user's settings.
  [[nodiscard]] std::vector<RootName> list_client_roots() const;
  /// Replaces the adapters' roots with `names`, so that they do not depend on this process's environment.
  void set_client_roots(std::span<const RootName> names);

  [[nodiscard]] const HomeEnvironment& get_home() const { return home_; }
  [[nodiscard]] const std::vector<Root>& get_roots() const { return roots_; }
  /// The files outside the roots that `find_source` also accepts.
  [[nodiscard]] const std::vector<IndexFile>& get_index_files() const { return index_files_; }

  /// Lists the sources of `runtime`, or of all runtimes if it is empty.
  [[nodiscard]] SourceListing list_sources(std::string_view runtime = {}) const;
  /// Returns the existing source affected by a change to `path`, without listing its directory. A source that
  /// cannot be inspected is returned with an empty status, so that reading it reports the error.
  [[nodiscard]] std::optional<Source> find_source(const std::string& path) const;
  /// Whether `directory` is below a root and can contain sources.
  [[nodiscard]] bool should_descend(std::string_view directory) const;
  /// Whether the sources below `root` are currently skipped; see `Adapter::is_superseded`.
  [[nodiscard]] bool is_superseded(const Root& root) const;

 private:
  void add_roots(const Adapter& adapter, std::vector<std::string> (*find_roots)(const HomeEnvironment&));
  void add_root(const Adapter& adapter, const std::string& path);
  /// Can throw `IoError`. `candidate` then holds the source if its path and adapter were already determined.
  [[nodiscard]] std::optional<Source> inspect_source(const std::string& path,
                                                     std::optional<Source>& candidate) const;
  void walk_directory(const Root& root, const std::string& directory, SourceListing& listing) const;

  HomeEnvironment home_;
  std::vector<Root> roots_;
  std::size_t user_root_count_ = 0;  ///< The roots from the settings come first.
  std::vector<IndexFile> index_files_;
  std::vector<ListingError> root_errors_;  ///< Reported by every listing.
};

}  // namespace tl::adapters
