#pragma once

#include <string>
#include <vector>

#include "base/json_fields.hpp"
#include "query/filter.hpp"
#include "query/resume.hpp"
#include "query/sql/database.hpp"
#include "storage/layout.hpp"

namespace tl::query {

/// Session criteria in addition to `ListFilter`, whose time range selects sessions with activity in it.
struct SessionFilter {
  bool is_interrupted = false;  ///< Selects the rows and columns of `interrupted_sessions`.
  std::string file_path;        ///< A file that the session modified: a full path or its trailing components.
  std::string branch;           ///< A git branch that the session used at any time.
  std::string session_id;       ///< An exact session id.
};

/// Selects the matching sessions, newest first.
sql::SelectQuery make_sessions_query(const ListFilter& filter, const SessionFilter& session_filter = {});
/// Selects the rows of `working_sessions` that match the runtime and project of `filter`.
sql::SelectQuery make_working_sessions_query(const ListFilter& filter);

struct SessionList {
  sql::ResultSet rows;
  std::vector<ResumeInfo> resume_infos;  ///< One for each row, or empty with `ResumeKeys::omitted`.
  std::size_t total_count = 0;           ///< The number of matching sessions before the limit is applied.

  /// Returns the columns of one row, followed by the fields of its `ResumeInfo`. They refer to `rows`.
  [[nodiscard]] json::Fields get_fields(std::size_t row_index) const;
  /// Returns a JSON array with the `get_fields` of each row.
  [[nodiscard]] std::string to_json() const;
};

/// Whether each row includes the keys of `ResumeInfo`, which requires accessing the clients' files.
enum class ResumeKeys { included, omitted };

/// Returns the rows of `make_sessions_query` and the total match count.
SessionList list_sessions(const storage::Layout& layout, const ListFilter& filter,
                          const SessionFilter& session_filter, ResumeKeys resume_keys);

/// Selects the sub-agents that share their parent's `session_id`, newest first. Ignores the time range of
/// `filter`.
sql::SelectQuery make_sub_agents_query(const ListFilter& filter);

}  // namespace tl::query
