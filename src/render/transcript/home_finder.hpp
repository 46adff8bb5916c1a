#pragma once

#include <set>
#include <string>
#include <string_view>

#include "render/transcript/rewriter.hpp"

namespace tl::transcript {

/// Finds the users that the home directories of a run name. Not every path below `/home` is a home directory:
/// `/home/.config` and the route in `GET /home/settings` are not.
class HomeFinder {
 public:
  explicit HomeFinder(const AgentRun& run);

  /// Returns the current account, and the owners of the run's working directories.
  [[nodiscard]] const std::set<std::string>& get_own_names() const { return own_names_; }
  /// Includes `get_own_names()`.
  [[nodiscard]] const std::set<std::string>& get_user_names() const { return user_names_; }
  /// Returns the names that were taken for routes, although they are not common words.
  [[nodiscard]] const std::set<std::string>& get_uncertain_names() const { return uncertain_names_; }
  /// Whether the `size` bytes at `position`, which match a home pattern, are a home directory.
  [[nodiscard]] bool is_home_directory(std::string_view text, std::size_t position, std::size_t size) const;

 private:
  std::set<std::string> own_names_;
  std::set<std::string> user_names_;
  std::set<std::string> uncertain_names_;
  std::set<std::string, std::less<>> non_home_names_;
};

}  // namespace tl::transcript
