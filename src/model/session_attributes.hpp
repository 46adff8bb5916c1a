#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include "model/event_row.hpp"

namespace tl::model {

/// The attributes of a session, as specified in docs/sql.md. The view `session_facts` computes the same
/// values for all sessions. An absent value is empty or `kNoTime`.
struct SessionAttributes {
  std::string project;
  std::string title;
  std::string git_branch;
  std::string parent_session_id;  ///< Set for a fork, or a sub-agent with its own session id.
  bool is_sub_agent = false;
  Millis first_ts = kNoTime;
  Millis last_ts = kNoTime;
};

/// Derives the attributes from the rows stored under one runtime and session id, added in any order.
class SessionAttributesBuilder {
 public:
  /// Returns false if `EventRow::outline_from_json(stored_row)` sets every field that `add` needs.
  static bool needs_full_row(json::Value stored_row);

  void add(const EventRow& row);
  [[nodiscard]] SessionAttributes build() const;
  /// Returns the maximum timestamp of all rows, including those outside the session's time span.
  [[nodiscard]] Millis get_max_ts() const { return max_ts_; }

 private:
  /// A priority, then the row's `seq`, `ts` and `offset`.
  using SortKey = std::tuple<bool, std::int64_t, Millis, std::uint64_t>;

  struct Candidate {
    std::optional<SortKey> key;
    std::string value;

    void update_if_earlier(const SortKey& new_key, std::string_view new_value);
    /// Returns true if `value` was replaced.
    bool update_if_later(const SortKey& new_key, std::string_view new_value);
  };

  Candidate project_;
  Candidate title_;
  Candidate first_request_;
  Candidate git_branch_;
  Candidate parent_;
  bool is_sub_agent_ = false;
  Millis first_active_ts_ = kNoTime;
  Millis last_active_ts_ = kNoTime;
  Millis max_ts_ = kNoTime;
};

/// Whether `row` is a prompt or a sub-agent's task.
inline bool is_request(const EventRow& row) { return row.event_type == "user" || row.kind == "task"; }

}  // namespace tl::model
