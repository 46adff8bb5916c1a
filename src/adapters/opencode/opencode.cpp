// OpenCode: one SQLite database, <root>/opencode.db, whose rows are inserted early and updated while a
// response streams. A pass rereads the pending messages, and then reads the new rows.

#include "adapters/adapter.hpp"
#include "adapters/common/record_emitter.hpp"
#include "adapters/opencode/events.hpp"
#include "adapters/opencode/table_position.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::adapters::opencode {
namespace {

// A killed client leaves a message that never completes.
constexpr Millis kMessageTimeout = 60 * kSecond;
constexpr std::size_t kMaxTimedOutMessages = 256;
// The client cannot truncate its write-ahead log while a snapshot is open.
constexpr int kChunksPerSnapshot = 64;
// A database that was opened without a lock can change during every attempt to read a chunk.
constexpr int kMaxChunkAttempts = 16;

class DatabaseReader final : public SourceReader {
 public:
  explicit DatabaseReader(std::string path) : path_(std::move(path)) {}

  bool begin_pass(const PassOptions& options) override {
    const FileStatus status = File(path_).get_status();
    if (inode_ && *inode_ != status.inode) return false;
    is_first_pass_ = !inode_;
    inode_ = status.inode;
    file_size_ = status.size;
    options_ = options;
    const auto fields = split(options.resume_token, ';');
    if (is_first_pass_ && fields.size() == 3 && fields[0] == std::to_string(status.inode)) {
      is_resumed_ = true;
      for (std::size_t table_index = 0; table_index < positions_.size(); ++table_index)
        positions_[table_index].restore(fields[table_index + 1]);
    }
    table_index_ = revisited_count_ = 0;
    failed_attempt_count_ = 0;
    return true;
  }

  bool read_chunk(ReaderWorkspace& workspace, Emitter& out) override {
    try {
      if (!snapshot_ || ++chunk_count_ % kChunksPerSnapshot == 0) take_snapshot();
      for (read_bytes_ = 0; read_bytes_ < options_.chunk_bytes && table_index_ < kSchemaVersions.size();) {
        if (!read_message(workspace.parser, out)) {
          ++table_index_;
          revisited_count_ = 0;
        }
      }
      const bool has_more_rows = table_index_ < kSchemaVersions.size();
      if (!has_more_rows && options_.is_idle && options_.only_session.empty()) scan_session_titles(out);
      failed_attempt_count_ = 0;
      return has_more_rows;
    } catch (const Error&) {
      if (!snapshot_ || !snapshot_->was_modified()) throw;
      snapshot_.reset();
      if (++failed_attempt_count_ < kMaxChunkAttempts) return true;
      throw Error(tl::format("database {} was modified during each of {} unlocked read attempts", path_,
                             kMaxChunkAttempts));
    }
  }

  ReadProgress end_pass() override {
    snapshot_.reset();
    message_ = {};
    data_parser_ = {};
    // A commit becomes visible shortly after the write that triggers the pass, so retry unless the source is
    // idle.
    ReadProgress progress{
        .offset = file_size_, .needs_retry = !options_.is_idle, .resume_token = std::to_string(*inode_)};
    for (const TablePosition& position : positions_) {
      progress.needs_retry = progress.needs_retry ||
                             !std::ranges::all_of(position.pending_messages, &PendingMessage::has_timed_out);
      progress.resume_token += ';' + position.serialize();
    }
    return progress;
  }

 private:
  void take_snapshot() {
    snapshot_.emplace(path_);
    session_ = {};
    has_loaded_history_ = false;
    for (std::size_t table_index = 0; table_index < kSchemaVersions.size(); ++table_index) {
      if (!snapshot_->has_schema(kSchemaVersions[table_index])) positions_[table_index] = {};
      positions_[table_index].rewind_to_valid_row(*snapshot_, kSchemaVersions[table_index]);
      if (!options_.only_session.empty() && snapshot_->has_schema(kSchemaVersions[table_index]))
        selected_rows_[table_index] =
            snapshot_->list_message_rows(kSchemaVersions[table_index], options_.only_session);
    }
  }

  // Must be called before using any data read from the snapshot.
  void require_consistency() const {
    if (snapshot_->was_modified())
      throw Error(concat({"database ", path_, " was modified during an unlocked read"}));
  }

  // Returns false at the end of the current table.
  bool read_message(json::Parser& parser, Emitter& out) {
    const SchemaVersion schema_version = kSchemaVersions[table_index_];
    if (!snapshot_->has_schema(schema_version)) return false;
    TablePosition& position = positions_[table_index_];
    if (revisited_count_ < position.pending_messages.size()) {
      PendingMessage pending_message = position.pending_messages[revisited_count_];
      const auto row_version = snapshot_->find_row_version(schema_version, pending_message.row);
      const bool is_unchanged = pending_message.has_timed_out && row_version &&
                                row_version->update_time == pending_message.update_time;
      const bool is_still_pending =
          is_unchanged ||
          (row_version && snapshot_->load_message(schema_version, pending_message.row, message_) &&
           process_message(pending_message, parser, out));
      if (!row_version) require_consistency();
      if (is_still_pending) {
        position.pending_messages[revisited_count_++] = pending_message;
      } else {
        position.pending_messages.erase(position.pending_messages.begin() +
                                        static_cast<std::ptrdiff_t>(revisited_count_));
      }
      return true;
    }
    if (!snapshot_->load_message(schema_version, skip_other_sessions(position.get_next_row()), message_)) {
      require_consistency();
      return false;
    }
    if (is_resumed_ && emitted_headers_.find(Key::from_parts({message_.session})) == nullptr)
      emit_previous_response(parser, out);
    PendingMessage new_message{.row = message_.row};
    if (process_message(new_message, parser, out)) add_pending_message(position, new_message);
    position.advance(message_);
    return true;
  }

  [[nodiscard]] std::int64_t skip_other_sessions(std::int64_t row) const {
    if (options_.only_session.empty()) return row;
    const auto next_row = std::ranges::lower_bound(selected_rows_[table_index_], row);
    return next_row == selected_rows_[table_index_].end() ? INT64_MAX : *next_row;
  }

  // The response is already stored, but masking `message_` needs it: it may ask for a password.
  void emit_previous_response(json::Parser& parser, Emitter& out) {
    const auto row = snapshot_->find_previous_response(message_);
    if (!row) return;
    MessageRow next_message = std::exchange(message_, {});
    const SessionRow session = snapshot_->load_session(next_message.schema_version, next_message.session);
    if (snapshot_->load_message(next_message.schema_version, *row, message_) &&
        message_.creation_time >= session.creation_time) {
      PendingMessage response{.row = *row};
      process_message(response, parser, out);
    }
    message_ = std::move(next_message);
  }

  void add_pending_message(TablePosition& position, const PendingMessage& message) {
    position.pending_messages.push_back(message);
    if (static_cast<std::size_t>(std::ranges::count(position.pending_messages, true,
                                                    &PendingMessage::has_timed_out)) > kMaxTimedOutMessages) {
      position.pending_messages.erase(
          std::ranges::find(position.pending_messages, true, &PendingMessage::has_timed_out));
    }
    revisited_count_ = position.pending_messages.size();
  }

  // Emits the finished parts of `message_`. Returns true if the message is still pending.
  bool process_message(PendingMessage& state, json::Parser& parser, Emitter& out) {
    read_bytes_ += message_.data.size() + message_.id.size() + 1;
    if (message_.session != session_.id || message_.schema_version != session_schema_version_) {
      session_ = snapshot_->load_session(session_schema_version_ = message_.schema_version, message_.session);
      has_loaded_history_ = false;
    }
    // A fork copies its parent's messages with new ids but the same timestamps.
    const bool is_forked = message_.creation_time < session_.creation_time;
    const bool is_copy =
        message_.is_migrated || (is_forked && message_.creation_time <= get_inheritance_end());
    const json::Value data = is_copy ? json::Value() : data_parser_.parse(message_.data);
    if (!data.is_object()) {
      require_consistency();
      out.problems.malformed_count += is_copy ? 0 : 1;
      return false;
    }

    if (is_forked) {
      emit_orphaned_copy(data, parser, out);
      return false;
    }

    state.session_hash = hash64(message_.session);
    state.is_blocking_session = is_blocked(state);
    state.has_timed_out = false;
    if (state.is_blocking_session) return true;

    const bool is_response = get_message_type(message_, data) == "assistant";
    bool is_finished = is_complete(message_, data);
    if (message_.schema_version == SchemaVersion::v1 || (is_response && !is_finished))
      snapshot_->load_parts(message_);
    for (const std::string& part : message_.parts) read_bytes_ += part.size();
    const bool has_changed = is_finished || record_change(state);
    state.has_timed_out = now() >= state.deadline;
    is_finished = is_finished || (state.has_timed_out && !is_response) || snapshot_->is_superseded(message_);
    state.is_blocking_session = is_response && !state.has_timed_out;
    if (!has_changed && !is_finished && !state.has_timed_out) return true;

    out.begin_record(0);
    select_session(out);
    emit_message(
        message_, out.make_id(message_.id), data,
        is_finished || state.has_timed_out ? EmissionScope::all_parts : EmissionScope::finished_parts, parser,
        out);
    out.end_record();
    return !is_finished;
  }

  const std::optional<CopiedHistory>& load_copied_history() {
    if (!std::exchange(has_loaded_history_, true))
      copied_history_ = snapshot_->find_copied_history(session_schema_version_, session_);
    return copied_history_;
  }

  // Messages of `session_` created up to the returned time are skipped, and read from the ancestor session.
  Millis get_inheritance_end() {
    return load_copied_history() ? copied_history_->ancestor_last_creation_time : INT64_MIN;
  }

  // Emits a copied message whose parent session was deleted. The lake may already contain that session, but
  // only version 2 records its id.
  void emit_orphaned_copy(json::Value data, json::Parser& parser, Emitter& out) {
    if (message_.schema_version == SchemaVersion::v1) snapshot_->load_parts(message_);
    for (const std::string& part : message_.parts) read_bytes_ += part.size();
    const std::int64_t prompt_count =
        session_.forked_from.empty()
            ? 0
            : snapshot_->count_prompts(message_.schema_version, session_.id, get_inheritance_end(),
                                       message_.creation_time);
    out.begin_record(0);
    select_session(out);
    if (!session_.forked_from.empty())
      out.copied_from =
          ParentSession{"opencode", session_.forked_from, std::max<std::int64_t>(prompt_count, 1)};
    // Every fork of the parent session derives the same id.
    const Key id =
        out.make_id(session_.directory, get_message_type(message_, data)).derive(message_.creation_time);
    emit_message(message_, id, data, EmissionScope::all_parts, parser, out);
    out.copied_from.reset();
    out.end_record();
  }

  [[nodiscard]] bool is_blocked(const PendingMessage& state) const {
    return std::ranges::any_of(
        positions_[table_index_].pending_messages, [&](const PendingMessage& other_message) {
          return other_message.is_blocking_session && other_message.session_hash == state.session_hash &&
                 other_message.row < state.row;
        });
  }

  // Returns true, and restarts the timeout, if the message's content changed. The first pass measures the
  // timeout from the row's update time; later passes use the current time.
  bool record_change(PendingMessage& state) const {
    std::uint64_t digest = hash64(message_.data);
    for (const std::string& part : message_.parts) digest = hash64(part, digest);
    state.update_time = message_.update_time;
    if (digest == std::exchange(state.digest, digest)) return false;
    const Millis last_write_time = std::max(message_.update_time, message_.parts_update_time);
    state.deadline = (is_first_pass_ ? std::min(last_write_time, now()) : now()) + kMessageTimeout;
    return true;
  }

  void select_session(Emitter& out) {
    const Key key = Key::from_parts({session_.id});
    const bool is_new = !emitted_headers_[key];
    const auto copied_history = is_new ? load_copied_history() : std::nullopt;
    require_consistency();
    emitted_headers_[key] = true;
    apply_session_attributes(session_, out);
    out.set_time(std::clamp<Millis>(is_new ? session_.creation_time : message_.creation_time, 0, kMaxTime));
    if (is_new) {
      out.emit_meta("session", out.make_id(session_.id, "header"))
          .add_extra("parent_session_id", get_non_empty(get_non_empty(session_.parent, session_.forked_from),
                                                        copied_history ? copied_history->ancestor : ""));
    }
    emit_changed_title(session_, out);
    if (!copied_history) return;
    const std::string_view parent_session = get_non_empty(session_.forked_from, copied_history->ancestor);
    if (copied_history->ancestor != parent_session)
      emit_inheritance(copied_history->ancestor, copied_history->ancestor_end_time, "inherited/ancestor",
                       out);
    emit_inheritance(parent_session,
                     copied_history->ancestor == parent_session ? copied_history->ancestor_end_time
                                                                : copied_history->end_time,
                     "inherited", out);
  }

  static void emit_inheritance(std::string_view parent_session, Millis end_time, std::string_view label,
                               Emitter& out) {
    if (parent_session.empty()) return;
    out.set_time(std::clamp<Millis>(end_time, 0, kMaxTime));
    out.emit_meta("inherited", out.make_id(out.session, label))
        .add_extra("parent_session_id", parent_session);
  }

  static void apply_session_attributes(const SessionRow& session, Emitter& out) {
    out.session = session.id;
    out.project = session.directory;
    out.version = session.version;
    out.is_sidechain = !session.parent.empty();
  }

  void emit_changed_title(const SessionRow& session, Emitter& out) {
    const std::uint64_t title_hash = hash64(session.title);
    if (title_hash == std::exchange(title_hashes_[Key::from_parts({session.id})], title_hash)) return;
    if (!starts_with_any(session.title, {"New session - ", "Child session - "}))
      emit_title(out, session.title);
  }

  // Titles change independently of messages. Detecting a change requires a scan of all sessions, so this runs
  // only when the source is idle.
  void scan_session_titles(Emitter& out) {
    for (const SchemaVersion schema_version : kSchemaVersions) {
      if (!snapshot_->has_schema(schema_version)) continue;
      const std::vector<SessionRow> sessions = snapshot_->list_sessions(schema_version);
      require_consistency();
      for (const SessionRow& session : sessions) {
        out.begin_record(0);
        apply_session_attributes(session, out);
        out.set_time(std::clamp<Millis>(session.update_time, 0, kMaxTime));
        emit_changed_title(session, out);
        out.end_record();
      }
    }
  }

  const std::string path_;
  std::optional<std::uint64_t> inode_;
  std::array<TablePosition, kSchemaVersions.size()> positions_;
  bool is_resumed_ = false;
  KeyMap<bool> emitted_headers_;        // By session: whether its header has been emitted.
  KeyMap<std::uint64_t> title_hashes_;  // By session: the hash of the last title emitted.

  // State of the current pass.
  PassOptions options_;
  bool is_first_pass_ = true;
  std::uint64_t file_size_ = 0;
  std::optional<DatabaseSnapshot> snapshot_;
  int chunk_count_ = 0;
  int failed_attempt_count_ = 0;  // Since the last complete chunk.
  std::size_t read_bytes_ = 0;
  std::size_t table_index_ = 0;
  std::size_t revisited_count_ = 0;  // The number of the table's pending messages reread so far.
  std::array<std::vector<std::int64_t>, kSchemaVersions.size()> selected_rows_;  // Of `only_session`.
  MessageRow message_;
  json::Parser data_parser_;
  SessionRow session_;
  SchemaVersion session_schema_version_{};
  bool has_loaded_history_ = false;
  std::optional<CopiedHistory> copied_history_;  // Cached for `session_`.
};

constexpr const char* kDatabaseVariable = "OPENCODE_DB";
constexpr std::string_view kWalSuffix = "-wal";

// A relative `OPENCODE_DB` is resolved against the data directory.
std::vector<std::string> get_roots(const HomeEnvironment& home) {
  std::vector<std::string> directories{
      join_path(home.get_directory("XDG_DATA_HOME", ".local/share"), "opencode")};
  const std::string configured_path = home.get_variable(kDatabaseVariable);
  if (configured_path.contains('/')) {
    directories.emplace_back(get_parent_path(to_absolute_path(
        configured_path.starts_with('/') ? configured_path : join_path(directories[0], configured_path))));
  }
  return directories;
}

bool should_descend(std::string_view /*relative*/) { return false; }

std::string resolve_source_path(const HomeEnvironment& home, const std::string& path,
                                std::string_view relative_path) {
  const std::size_t suffix_size = relative_path.ends_with(kWalSuffix) ? kWalSuffix.size() : 0;
  relative_path.remove_suffix(suffix_size);
  const bool has_default_name =
      relative_path.ends_with(".db") && starts_with_any(relative_path, {"opencode.", "opencode-"});
  const bool has_configured_name =
      !relative_path.empty() && relative_path == get_file_name(home.get_variable(kDatabaseVariable));
  return get_path_depth(relative_path) == 1 && (has_default_name || has_configured_name)
             ? path.substr(0, path.size() - suffix_size)
             : "";
}

std::unique_ptr<SourceReader> open_reader(const std::string& path, Emitter& /*out*/) {
  return std::make_unique<DatabaseReader>(path);
}

std::optional<FileStatus> get_status(const std::string& path) {
  auto database_status = get_file_status(path);
  const auto wal_status = get_file_status(concat({sqlite::resolve_database_path(path), kWalSuffix}));
  if (database_status && wal_status) {
    database_status->size += wal_status->size;
    database_status->mtime_ms = std::max(database_status->mtime_ms, wal_status->mtime_ms);
  }
  return database_status;
}

bool has_session(const std::string& path, std::string_view session) {
  DatabaseSnapshot snapshot(path);
  return std::ranges::any_of(kSchemaVersions, [&](SchemaVersion schema_version) {
    return snapshot.has_schema(schema_version) && snapshot.has_session(schema_version, session);
  });
}

constexpr auto kTools = std::to_array<ToolDeclaration>({
    {"read", ToolClass::read, {.path = "path"}},
    {"read", ToolClass::read, {.path = "filePath"}},
    {"write", ToolClass::write, {.path = "filePath", .content = "content"}},
    {"edit", ToolClass::edit, {.path = "filePath", .old_text = "oldString", .new_text = "newString"}},
    {"apply_patch", ToolClass::patch},
    {"bash", ToolClass::shell, {.command = "command"}},
    {"task", ToolClass::delegate},
});

}  // namespace

extern const Adapter kOpenCode{.runtime = "opencode",
                               .colour = {"#159a9c", "#35b8b4"},
                               .resume_command_prefix = "opencode --session ",
                               .tools = kTools,
                               .get_roots = get_roots,
                               .should_descend = should_descend,
                               .resolve_source_path = resolve_source_path,
                               .open_reader = open_reader,
                               .get_status = get_status,
                               .should_partition_by_session = true,
                               .has_session = has_session};

}  // namespace tl::adapters::opencode
