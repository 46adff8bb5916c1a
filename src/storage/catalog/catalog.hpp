#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "model/usage.hpp"
#include "storage/catalog/key_value_store.hpp"

namespace tl::storage {

/// The first 64 bits of the SHA-256 of a session's runtime and id.
using SessionKey = std::uint64_t;
using ThreadKey = std::uint64_t;
/// The hash of a file's path relative to the lake root.
using FileKey = std::uint64_t;

SessionKey compute_session_key(std::string_view runtime, std::string_view session);
ThreadKey compute_thread_key(std::string_view runtime, std::string_view session, std::string_view agent);
inline FileKey compute_file_key(std::string_view relative_path) { return hash64(relative_path); }
inline Key compute_usage_key(std::string_view runtime, std::string_view key) {
  return Key::from_parts({runtime, key});
}
/// Tombstones identify a forgotten session or project only by these hashes, never by name.
inline Key compute_session_hash(std::string_view runtime, std::string_view session) {
  return Key::from_parts({"session", runtime, session});
}
inline Key compute_project_hash(std::string_view path) { return Key::from_parts({"project", path}); }
/// A sentinel that has a tombstone if any project has one.
inline Key get_any_project_hash() { return Key::from_parts({"any-project"}); }
/// The tombstone key of a project that is identified only by `digest`, the hex SHA-256 of its path.
inline Key hash_project_digest(std::string_view digest) {
  return Key::from_parts({"project-digest", digest});
}

/// The thread and sequence number under which an event is stored.
struct EventLocation {
  /// The `seq` of an event whose row has no sequence number, or that has no row.
  static constexpr std::uint64_t kNoSeq = UINT64_MAX;

  ThreadKey thread = 0;  ///< Zero for an event that was forgotten.
  std::uint64_t seq = kNoSeq;

  static EventLocation make_tombstone(Key session_hash) { return {0, session_hash.low}; }
  friend bool operator==(const EventLocation&, const EventLocation&) = default;
};

/// The catalog's record of a session's main conversation, or of one sub-agent's conversation.
struct ThreadRecord {
  /// The `title_hash` of a stored title with a repeated secret, which the title alone cannot reproduce.
  static constexpr std::uint64_t kUnknownTitle = 1;

  std::uint64_t next_seq = 0;
  /// One past the greatest `seq` in use. Exceeds `next_seq` only while events lost in a crash are missing.
  std::uint64_t end_seq = 0;
  /// Includes inherited prompts. Determines how much of a fork's copied history is already stored.
  std::uint64_t prompt_count = 0;
  Millis last_time = 0;
  /// For a main conversation, the hash of its first project path; zero if it has no project yet.
  std::uint64_t project_hash = 0;
  std::uint64_t title_hash = 0;  ///< The hash of the latest title's text.
  std::array<char, 24> runtime{};
  /// For a main conversation, the session id, by which forks refer to it. Empty if it does not fit.
  std::array<char, 96> session{};

  static ThreadRecord create(std::string_view runtime, std::string_view session, std::string_view agent);
  [[nodiscard]] std::string_view get_runtime() const { return runtime.data(); }
  [[nodiscard]] std::string_view get_session_id() const {
    return {session.begin(), std::ranges::find(session, 0)};
  }
};

/// The fields of a stored event that update a `ThreadRecord`. The strings are masked.
struct EventSummary {
  std::string_view type, kind, agent, project;
  std::string_view title;            ///< The text, if the event is a title.
  bool has_repeated_secret = false;  ///< Set only for a title.
  Millis time = 0;
  /// For an `inherited` event, the number of inherited prompts, if the event specifies it.
  std::optional<std::uint64_t> inherited_prompt_count;
  /// Set for a copied event that is stored because its original is not in the lake.
  std::string_view original_runtime, original_session;
};

/// The prefix of a file that the catalog covers.
struct Extent {
  static constexpr std::size_t kDigestedBytes = 256;

  std::uint64_t size = 0;
  std::uint64_t digest = 0;  ///< The hash of the last `kDigestedBytes` bytes of the prefix.

  /// `tail` holds at least the last `kDigestedBytes` of the `size` bytes, or all of them if there are fewer.
  static Extent create(std::uint64_t size, std::string_view tail);
};

/// The state of a session's file in the projection (storage/projection.hpp). In a sorted file the main
/// conversation comes first, followed by each sub-agent that has its own source, by start time. Streamed rows
/// are appended in arrival order and sorted later.
struct ProjectionState {
  static constexpr Millis kMainConversation = -1;

  std::uint64_t size = 0;
  std::uint64_t last_source_hash = 0;              ///< The hash of the last row's partition name, if known.
  Millis last_subagent_start = kMainConversation;  ///< The start time of the last sub-agent.
  std::uint64_t is_out_of_order = 0;               ///< Nonzero if the rows may be unsorted.
};

/// A secret that is matched across the lake. Its key is `expand_to_key` of its `mask::LakeSecrets` id.
struct LakeSecretRecord {
  std::uint32_t has_symbols = 0;
  std::uint32_t is_propagated = 0;  ///< Zero until the rows that were stored before it have been checked.
};

/// States that a source contains secrets that are matched within one session, but nothing about their values.
/// Its key is `{SessionKey, hash64(partition name)}`.
struct SecretSourceRecord {
  std::array<char, 24> runtime{};
  std::array<char, 96> session{};  ///< Empty if it does not fit.
  std::uint64_t is_propagated = 0;

  static SecretSourceRecord create(std::string_view runtime, std::string_view session);
};

/// An index of the lake's contents, which lets a writer store each event exactly once. It is a cache:
/// `recover_lake` updates or rebuilds it from the partitions and the ledger.
class Catalog {
 public:
  /// The `ProjectionState::size` of a file that must be regenerated.
  static constexpr std::uint64_t kStaleSize = UINT64_MAX;
  /// A fixed-size chunk of a project path. The last chunk is zero-padded.
  using PathChunk = std::array<char, 128>;

  /// Returns the key under which a table stores `hash`.
  static Key expand_to_key(std::uint64_t hash) { return {hash, hash * 0x9E3779B97F4A7C15}; }

  Catalog(Disk& disk, std::string directory);
  ~Catalog();

  KeyValueStore store;
  KeyValueStore::Table<EventLocation> events{store};
  /// The total stored usage, keyed by `compute_usage_key`.
  KeyValueStore::Table<model::Usage> usage{store};
  void add_usage(Key key, const model::Usage& increment) {
    usage.put(key, usage.get(key).value_or(model::Usage{}) += increment);
  }

  KeyValueStore::Table<LakeSecretRecord> lake_secrets{store};
  KeyValueStore::Table<SecretSourceRecord> secret_sources{store};
  /// The keys are `{SessionKey, SessionKey}` of a fork or sub-agent and its parent. The values are unused.
  KeyValueStore::Table<std::uint64_t> session_parents{store};
  /// Nonzero for a partition with rows that were not masked against the known secrets, as after a merge. The
  /// key is `expand_to_key` of its `FileKey`.
  KeyValueStore::Table<std::uint64_t> unchecked_partitions{store};

  /// `hash` comes from `compute_session_hash` or `compute_project_hash`.
  void add_tombstone(Key hash) { tombstones_.put(hash, 0); }
  bool has_tombstone(Key hash) { return tombstones_.get(hash).has_value(); }
  bool is_session_forgotten(std::string_view runtime, std::string_view session);
  /// Whether `path` or one of its ancestor directories has a tombstone.
  bool is_project_forgotten(std::string_view path);

  std::optional<ThreadRecord> find_thread(ThreadKey key) { return threads_.get(expand_to_key(key)); }
  void set_thread(ThreadKey key, const ThreadRecord& thread) { threads_.put(expand_to_key(key), thread); }
  /// Records that a stored event uses `seq`, and advances `thread.next_seq` to the first unused number.
  void mark_seq_used(ThreadKey key, ThreadRecord& thread, std::uint64_t seq);

  void record_event(ThreadRecord& thread, const EventSummary& event);
  /// Returns the project path of `main_thread`, or an empty string if it has none.
  std::string get_project(ThreadKey main_thread);
  /// Whether another session stores history that was copied from `session`.
  bool has_copied_history(std::string_view runtime, std::string_view session) {
    return copied_sessions_.get(compute_session_hash(runtime, session)).has_value();
  }

  std::optional<Extent> find_extent(FileKey file) { return extents_.get(expand_to_key(file)); }
  void set_extent(FileKey file, Extent extent) { extents_.put(expand_to_key(file), extent); }
  std::map<FileKey, Extent> list_extents();

  ProjectionState get_projection_state(SessionKey session) {
    return projection_states_.get(expand_to_key(session)).value_or(ProjectionState{});
  }
  void set_projection_state(SessionKey session, const ProjectionState& file) {
    projection_states_.put(expand_to_key(session), file);
  }
  std::map<SessionKey, ProjectionState> list_projection_states();

  void add_session_partition(SessionKey session, FileKey partition);
  /// For each key of `sessions`, appends the partitions that contain that session to its value.
  void find_partitions(std::map<SessionKey, std::vector<FileKey>>& sessions);

 private:
  KeyValueStore::Table<ThreadRecord> threads_{store};
  KeyValueStore::Table<std::uint64_t> seqs_after_gap_{store};
  KeyValueStore::Table<Extent> extents_{store};
  KeyValueStore::Table<ProjectionState> projection_states_{store};
  KeyValueStore::Table<std::uint64_t> session_partitions_{store};
  KeyValueStore::Table<std::uint64_t> tombstones_{store};
  KeyValueStore::Table<std::uint64_t> copied_sessions_{store};
  KeyValueStore::Table<PathChunk> project_path_chunks_{store};
};

}  // namespace tl::storage
