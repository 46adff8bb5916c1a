#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sqlite/database.hpp"
#include "base/time.hpp"

namespace tl::adapters::opencode {

/// OpenCode 1 and 2 use separate tables, and an upgraded database has both sets.
enum class SchemaVersion { v1, v2 };
inline constexpr std::array kSchemaVersions{SchemaVersion::v1, SchemaVersion::v2};

struct SessionRow {
  std::string id, parent, forked_from, directory, title, version;
  Millis creation_time = 0;
  Millis update_time = 0;
};

struct MessageRow {
  SchemaVersion schema_version{};
  std::int64_t row = 0;
  std::string id, session;
  std::string type;  ///< Empty in version 1, which has a role in `data`.
  Millis creation_time = 0;
  Millis update_time = 0;
  bool is_migrated = false;  ///< Version 2's copy of a message that version 1's tables still have.
  std::string data;
  bool follows_error = false;  ///< For an `idle` message: the preceding message has an `error`.

  /// Content stored in separate rows: all content in version 1, and content being streamed in version 2.
  std::vector<std::string> parts;
  Millis parts_update_time = 0;
};

/// The history that a fork has copied.
struct CopiedHistory {
  Millis end_time = 0;  ///< The end time of the last copied message.
  /// The nearest existing session in which some of the history originated. Empty if all were deleted.
  std::string ancestor;
  // The creation time and end time of the last message copied from `ancestor`.
  Millis ancestor_last_creation_time = INT64_MIN;
  Millis ancestor_end_time = 0;
};

/// A snapshot of OpenCode's database. It queries only sessions, messages and parts, never credentials. Every
/// query except `list_sessions` uses an index.
class DatabaseSnapshot {
 public:
  explicit DatabaseSnapshot(const std::string& path);

  [[nodiscard]] bool has_schema(SchemaVersion schema_version) const {
    return queries_[to_index(schema_version)].has_value();
  }
  [[nodiscard]] bool was_modified() const { return database_.was_modified(); }

  /// Loads the first message whose row id is at least `row`, without its parts. Returns false if there is
  /// none.
  bool load_message(SchemaVersion schema_version, std::int64_t row, MessageRow& message);
  /// Returns the rows of the messages of `session`, in ascending order.
  std::vector<std::int64_t> list_message_rows(SchemaVersion schema_version, std::string_view session);
  /// Returns the row of the last response before `message` in its session.
  std::optional<std::int64_t> find_previous_response(const MessageRow& message);
  void load_parts(MessageRow& message);
  /// The hash of a row's message id, and its last update time.
  struct RowVersion {
    std::uint64_t id_hash;
    Millis update_time;
  };
  std::optional<RowVersion> find_row_version(SchemaVersion schema_version, std::int64_t row);
  /// Whether the session has a later response, after which the client no longer updates `message`.
  bool is_superseded(const MessageRow& message);

  bool has_session(SchemaVersion schema_version, std::string_view id);
  SessionRow load_session(SchemaVersion schema_version, std::string_view id);
  /// Lists the sessions that have non-copied messages, except sub-agents and sessions migrated to version 2.
  std::vector<SessionRow> list_sessions(SchemaVersion schema_version);
  /// Returns nullopt unless `session` is a fork with copied messages.
  std::optional<CopiedHistory> find_copied_history(SchemaVersion schema_version, const SessionRow& session);
  /// Returns the number of prompts in `session` with a creation time in (`start_time`, `end_time`].
  std::int64_t count_prompts(SchemaVersion schema_version, std::string_view session, Millis start_time,
                             Millis end_time);

 private:
  struct Queries {
    sqlite::Statement message, row_version, later_response, session, sessions, copied_messages, owner,
        prompt_count, message_rows, previous_response;
    std::optional<sqlite::Statement> parts;
  };

  static std::size_t to_index(SchemaVersion schema_version) {
    return static_cast<std::size_t>(schema_version);
  }
  Queries& get_queries(SchemaVersion schema_version) { return *queries_[to_index(schema_version)]; }
  [[nodiscard]] Queries prepare_queries(SchemaVersion schema_version) const;

  sqlite::Database database_;
  std::array<std::optional<Queries>, kSchemaVersions.size()> queries_;
};

}  // namespace tl::adapters::opencode
