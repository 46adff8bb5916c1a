#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/key_map.hpp"
#include "model/event.hpp"
#include "model/problems.hpp"

namespace tl::adapters {

using model::EventBuilder;
using model::Type;
using model::Usage;

/// The session from which a fork or an import copied history. A copied event is stored only if the lake does
/// not contain the parent's event. Its usage keys are looked up under the parent's `runtime`.
struct ParentSession {
  std::string runtime;
  /// Empty if the copied events reuse the parent's event ids, from `Emitter::make_foreign_id`.
  std::string session;
  /// Subsequent events count as already stored if the lake has at least this many prompts of `session`.
  std::int64_t prompt_count = 1;
};

/// Receives the events that an adapter produces from one source. It has the lifetime of the source's reader.
///
/// Leading `meta` events are deferred until the source provides a time and a project, which they then
/// receive.
class Emitter {
 public:
  // Attributes applied to subsequent events. The adapter updates them.
  std::string session;
  std::string agent;  ///< For a sub-agent that shares its parent's session id.
  std::string project;
  std::string cwd;  ///< A sub-agent's working directory, if it is known to differ from `project`.

  /// The hex SHA-256 of the project path, for sources that do not contain the path itself.
  std::string project_digest;
  std::string branch;
  std::string version;
  bool is_sidechain = false;
  /// The source starts with a copy of its parent and so has the same first timestamp. It is read after the
  /// parent.
  bool is_fork = false;
  /// Set while emitting copied events. Not needed for copies within one client that keep the parent's ids.
  std::optional<ParentSession> copied_from;
  /// The name that identifies the conversation in external indexes. Only its hash is stored.
  std::string file_stem;

  Emitter(std::string_view runtime, std::string_view path);

  /// Sets the time of subsequent events. A missing or invalid value leaves the time unchanged.
  void set_time(json::Value timestamp) { set_time(timestamp.get_time()); }
  void set_time(std::optional<Millis> time);
  [[nodiscard]] std::optional<Millis> get_time() const { return time_; }

  /// Derives an event id from `client_id`, so copies in other files get the same id. Use `Key::with` to
  /// distinguish the events of one record.
  [[nodiscard]] Key make_id(std::string_view client_id, std::string_view qualifier = {}) const;
  /// Returns the result of `make_id(client_id)` in the adapter of `runtime`.
  static Key make_foreign_id(std::string_view runtime, std::string_view client_id);
  /// Makes an id for a record that has none, from the session, agent, time, `label` and the number of earlier
  /// occurrences of that combination.
  Key make_occurrence_id(std::string_view label);

  EventBuilder emit(Type type, Key id);
  EventBuilder emit_meta(std::string_view kind, Key id) { return emit(Type::meta, id).set_kind(kind); }
  /// Emits a `meta` event that is stored only if `usage` exceeds the usage already stored under `key`.
  EventBuilder emit_usage(std::string_view kind, Key id, std::string_view key, const Usage& usage);

  /// A buffer for joining text, valid until the record ends. It is shared so that idle parsers retain no
  /// memory.
  std::string& get_scratch_buffer() { return batch_->scratch_buffer; }

  void count_unknown_type(std::string_view record_type);
  model::ParseProblems problems;

  // For readers and the pipeline.

  /// If not null, receives the time of every record, including records that produce no event.
  std::vector<Millis>* record_times = nullptr;
  /// `file_time` is the time of the events if the source has no timestamps.
  void set_output_batch(model::EventBatch& batch, Millis file_time);
  void begin_record(std::uint64_t line) { line_ = line; }
  [[nodiscard]] std::uint64_t get_line() const { return line_; }
  void end_record();
  /// Flushes deferred events at the end of the source, even if the project is unknown.
  void finish();
  [[nodiscard]] bool has_deferred_events() const;
  [[nodiscard]] std::optional<Millis> get_first_time() const { return first_time_; }

 private:
  void flush_deferred_events();
  std::string_view intern_field(std::string_view model::Event::* field, std::string_view text);

  std::string_view runtime_;
  model::EventBatch* batch_ = nullptr;
  model::EventBatch deferred_batch_;
  bool has_started_output_ = false;
  Millis file_time_ = 0;
  std::optional<Millis> time_;
  std::optional<Millis> first_time_;
  std::uint64_t line_ = 0;
  KeyMap<std::uint32_t> occurrence_counts_;
  std::string last_emitted_branch_;
  std::string last_emitted_version_;
};

}  // namespace tl::adapters
