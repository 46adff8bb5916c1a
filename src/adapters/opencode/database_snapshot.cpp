#include "adapters/opencode/database_snapshot.hpp"

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace tl::adapters::opencode {

namespace {

SessionRow read_session(sqlite::Statement& row) {
  const auto get_text = [&](int column) { return to_valid_utf8(row.get_text(column)); };
  return {std::string(row.get_text(0)), get_text(1),       get_text(2), get_text(3), get_text(4), get_text(5),
          row.get_integer(6),           row.get_integer(7)};
}

}  // namespace

DatabaseSnapshot::DatabaseSnapshot(const std::string& path) : database_(path) {
  if (database_.has_table("session") && database_.has_table("message") && database_.has_table("part")) {
    queries_[to_index(SchemaVersion::v1)] = prepare_queries(SchemaVersion::v1);
  }
  // Late 1.x releases also have a `session_message` table, but it is not their primary storage.
  if (database_.has_table("session_v2") && database_.has_table("session_message")) {
    queries_[to_index(SchemaVersion::v2)] = prepare_queries(SchemaVersion::v2);
  }
}

DatabaseSnapshot::Queries DatabaseSnapshot::prepare_queries(SchemaVersion schema_version) const {
  const bool is_v1 = schema_version == SchemaVersion::v1;
  const std::string_view session_table = is_v1 ? "session" : "session_v2";
  const std::string_view message_table = is_v1 ? "message" : "session_message";
  const std::string_view role_sql =
      is_v1 ? "CASE WHEN json_valid(data) THEN json_extract(data, '$.role') END" : "type";
  const std::string_view is_migrated_sql =
      !is_v1 && has_schema(SchemaVersion::v1) ? "EXISTS (SELECT 1 FROM message WHERE id = m.id)" : "0";
  const auto get_column_or_null = [&](std::string_view column) {
    return database_.has_column(session_table, column) ? column : "NULL";
  };

  const std::string_view follows_error_sql = is_v1 ? "0"
                                                   : "CASE WHEN type = 'idle' THEN (SELECT CASE WHEN "
                                                     "json_valid(data) THEN json_type(data, '$.error') = "
                                                     "'object' END FROM session_message WHERE session_id = "
                                                     "m.session_id AND seq < m.seq ORDER BY seq DESC "
                                                     "LIMIT 1) END";
  const bool is_upgraded = is_v1 && database_.has_table("session_v2");
  const std::string_view title_sql =
      is_upgraded ? "coalesce((SELECT title FROM session_v2 WHERE id = s.id), title)" : "title";
  const std::string select_sessions =
      tl::format("SELECT id, parent_id, {}, directory, {}, {}, time_created, {} FROM {} s",
                 get_column_or_null("fork_session_id"), title_sql, get_column_or_null("version"),
                 get_column_or_null("time_updated"), session_table);

  Queries queries{
      .message = database_.prepare(
          tl::format("SELECT rowid, id, session_id, {}, time_created, time_updated, "
                     "{}, data, {} FROM {} m WHERE rowid >= ? ORDER BY rowid LIMIT 1",
                     is_v1 ? "NULL" : "type", is_migrated_sql, follows_error_sql, message_table)),
      .row_version =
          database_.prepare(tl::format("SELECT id, time_updated FROM {} WHERE rowid = ?", message_table)),
      .later_response = database_.prepare(tl::format(
          "SELECT 1 FROM {} WHERE session_id = ? AND time_created >= ? AND +rowid > ? AND {} = 'assistant'",
          message_table, role_sql)),
      .session = database_.prepare(select_sessions + " WHERE id = ?"),
      .sessions = database_.prepare(
          tl::format("{} WHERE parent_id IS NULL AND EXISTS (SELECT 1 FROM {} WHERE session_id = s.id AND "
                     "time_created >= s.time_created){}",
                     select_sessions, message_table,
                     is_upgraded ? " AND NOT EXISTS (SELECT 1 FROM session_v2 WHERE id = s.id)" : "")),
      .copied_messages = database_.prepare(
          tl::format("SELECT time_created, CASE WHEN json_valid(data) THEN json_extract(data, "
                     "'$.time.completed') END FROM {} "
                     "WHERE session_id = ? AND time_created < ? ORDER BY time_created DESC",
                     message_table)),
      .owner = database_.prepare(
          tl::format("SELECT id FROM {} s WHERE directory = ?1 AND time_created <= ?2 AND "
                     "EXISTS (SELECT 1 FROM {} WHERE session_id = s.id AND time_created = ?2)",
                     session_table, message_table)),
      .prompt_count = database_.prepare(tl::format("SELECT count(*) FROM {} WHERE session_id = ? AND "
                                                   "time_created > ? AND time_created <= ? AND {} = 'user'",
                                                   message_table, role_sql)),
      .message_rows = database_.prepare(
          tl::format("SELECT rowid FROM {} WHERE session_id = ? ORDER BY +rowid", message_table)),
      .previous_response =
          database_.prepare(tl::format("SELECT rowid FROM {} WHERE session_id = ? AND +rowid < ? AND {} = "
                                       "'assistant' ORDER BY time_created DESC LIMIT 1",
                                       message_table, role_sql))};
  if (is_v1) {
    queries.parts = database_.prepare("SELECT time_updated, data FROM part WHERE message_id = ? ORDER BY id");
  } else if (database_.has_table("session_part")) {
    queries.parts = database_.prepare(
        "SELECT time_updated, json_insert(data, '$.type', type, '$.id', call_id) FROM session_part "
        "WHERE message_id = ? AND json_valid(data) ORDER BY ordinal");
  }
  return queries;
}

bool DatabaseSnapshot::load_message(SchemaVersion schema_version, std::int64_t row, MessageRow& message) {
  sqlite::Statement& statement = get_queries(schema_version).message.bind_parameters(row);
  if (!statement.step()) return false;
  message.schema_version = schema_version;
  message.row = statement.get_integer(0);
  message.id = statement.get_text(1);
  message.session = statement.get_text(2);
  message.type = to_valid_utf8(statement.get_text(3));
  message.creation_time = statement.get_integer(4);
  message.update_time = statement.get_integer(5);
  message.is_migrated = statement.get_integer(6) != 0;
  message.data = statement.get_text(7);
  message.follows_error = statement.get_integer(8) != 0;
  message.parts.clear();
  message.parts_update_time = 0;
  return true;
}

void DatabaseSnapshot::load_parts(MessageRow& message) {
  auto& parts = get_queries(message.schema_version).parts;
  if (!parts) return;
  for (parts->bind_parameters(message.id); parts->step();) {
    message.parts_update_time = std::max(message.parts_update_time, parts->get_integer(0));
    message.parts.emplace_back(parts->get_text(1));
  }
}

std::optional<DatabaseSnapshot::RowVersion> DatabaseSnapshot::find_row_version(SchemaVersion schema_version,
                                                                               std::int64_t row) {
  sqlite::Statement& statement = get_queries(schema_version).row_version.bind_parameters(row);
  if (!statement.step()) return std::nullopt;
  return RowVersion{hash64(statement.get_text(0)), statement.get_integer(1)};
}

bool DatabaseSnapshot::is_superseded(const MessageRow& message) {
  return get_queries(message.schema_version)
      .later_response.bind_parameters(message.session, message.creation_time, message.row)
      .step();
}

std::vector<std::int64_t> DatabaseSnapshot::list_message_rows(SchemaVersion schema_version,
                                                              std::string_view session) {
  sqlite::Statement& statement = get_queries(schema_version).message_rows.bind_parameters(session);
  std::vector<std::int64_t> rows;
  while (statement.step()) rows.push_back(statement.get_integer(0));
  return rows;
}

std::optional<std::int64_t> DatabaseSnapshot::find_previous_response(const MessageRow& message) {
  sqlite::Statement& statement =
      get_queries(message.schema_version).previous_response.bind_parameters(message.session, message.row);
  return statement.step() ? std::optional(statement.get_integer(0)) : std::nullopt;
}

bool DatabaseSnapshot::has_session(SchemaVersion schema_version, std::string_view id) {
  return get_queries(schema_version).session.bind_parameters(id).step();
}

SessionRow DatabaseSnapshot::load_session(SchemaVersion schema_version, std::string_view id) {
  sqlite::Statement& statement = get_queries(schema_version).session.bind_parameters(id);
  return statement.step() ? read_session(statement) : SessionRow{.id = std::string(id)};
}

std::vector<SessionRow> DatabaseSnapshot::list_sessions(SchemaVersion schema_version) {
  std::vector<SessionRow> sessions;
  for (sqlite::Statement& row = get_queries(schema_version).sessions; row.step();)
    sessions.push_back(read_session(row));
  return sessions;
}

std::optional<CopiedHistory> DatabaseSnapshot::find_copied_history(SchemaVersion schema_version,
                                                                   const SessionRow& session) {
  const bool has_parent = !session.forked_from.empty() && has_session(schema_version, session.forked_from);
  std::optional<CopiedHistory> history;
  for (sqlite::Statement& copied_messages =
           get_queries(schema_version).copied_messages.bind_parameters(session.id, session.creation_time);
       copied_messages.step();) {
    const Millis creation_time = copied_messages.get_integer(0);
    const Millis end_time = std::max(creation_time, copied_messages.get_integer(1));
    if (!history) history = CopiedHistory{.end_time = end_time};
    if (has_parent) return CopiedHistory{end_time, session.forked_from, creation_time, end_time};
    // Version 1 records no parent id, so find the session that has a non-copied message with the same
    // timestamp. If the parent was deleted, its own parent may still have the earlier messages.
    sqlite::Statement& owner =
        get_queries(schema_version).owner.bind_parameters(session.directory, creation_time);
    if (owner.step())
      return CopiedHistory{history->end_time, std::string(owner.get_text(0)), creation_time, end_time};
  }
  return history;
}

std::int64_t DatabaseSnapshot::count_prompts(SchemaVersion schema_version, std::string_view session,
                                             Millis start_time, Millis end_time) {
  sqlite::Statement& statement =
      get_queries(schema_version).prompt_count.bind_parameters(session, start_time, end_time);
  return statement.step() ? statement.get_integer(0) : 0;
}

}  // namespace tl::adapters::opencode
