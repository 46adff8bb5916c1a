#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "query/session.hpp"
#include "storage/layout.hpp"

namespace tl::adapters {
struct Adapter;
}

namespace tl::query {

/// Checks whether a session's source transcript still exists, which its client needs to resume it. Results
/// are cached, so create one instance per request.
class SourceFinder {
 public:
  explicit SourceFinder(const storage::Layout& layout);

  /// Returns false if the state is unknown: the lake's cursors or the client's files are unreadable.
  bool is_source_missing(const SessionRef& session);

 private:
  bool has_source_with_cursor(const adapters::Adapter& adapter, const std::string& session_id) const;
  bool has_listed_source(const adapters::Adapter& adapter, const std::string& session_id);

  std::optional<std::vector<std::string>> cursor_paths_;
  std::map<std::string_view, std::set<std::string>> listed_sessions_;  ///< By runtime.
};

}  // namespace tl::query
