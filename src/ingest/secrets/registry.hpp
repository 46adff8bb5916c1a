#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "adapters/source_locator.hpp"
#include "config/settings/settings.hpp"
#include "ingest/secrets/session_groups.hpp"
#include "mask/known/lake_secrets.hpp"
#include "mask/known/session_secrets.hpp"
#include "storage/catalog/catalog.hpp"

namespace tl::ingest {

/// A value with a scope, found in an event.
struct FoundSecret {
  std::string value;
  std::uint64_t lake_id = 0;  ///< The `mask::LakeSecrets` id, or 0 if the scope is the session.
  bool has_symbols = false;
  std::string session;  ///< Masked.
  /// False for an event that is stored under the session that `session` was forked from.
  bool is_in_new_row = true;
};

/// Appends the values of `result` that have a scope to `secrets`.
void collect_secrets(const mask::MaskResult& result, std::string_view session,
                     std::vector<FoundSecret>& secrets);

/// The secrets to mask wherever they occur. The catalog has the lake's fingerprints, and lists the sources
/// that contain a session's other secrets. Plaintext exists only in this object, and is read from those
/// sources again after a restart.
///
/// Any thread may use a `View`, `get_version` and `add_session_value`. Other calls must be sequential.
class SecretRegistry {
 public:
  /// Holds a shared lock. A thread must destroy it before calling the registry again.
  class View {
   public:
    View(const SecretRegistry& registry, storage::SessionKey session);
    mask::KnownSecrets known_secrets;

   private:
    std::shared_lock<std::shared_mutex> lock_;
  };

  SecretRegistry(const Settings& settings, const adapters::SourceLocator& sources)
      : settings_(settings), sources_(sources) {}

  /// Call whenever the writer has reloaded `catalog`, which must stay valid until the next call.
  void load(storage::Catalog& catalog);
  /// `partition_name` identifies the source of `secret`.
  void add_secret(const FoundSecret& secret, std::string_view runtime, std::string_view partition_name);
  /// Makes a fork or sub-agent share its secrets with its parent.
  void add_parent(storage::SessionKey session, storage::SessionKey parent);
  [[nodiscard]] const SessionGroups& get_groups() const { return groups_; }
  /// Adds a secret of a stored row whose source may no longer exist.
  void add_session_value(storage::SessionKey session, std::string_view value);
  /// Reads the secrets of the group of `session` from their sources, unless they are in memory.
  /// `current_source` may be null. Returns false if a source could not be read; the next call tries again.
  bool load_session(storage::SessionKey session, const adapters::Source* current_source);
  [[nodiscard]] bool has_session_secrets() const { return !sessions_.empty(); }

  /// Increases with each added secret, until `end_run`.
  [[nodiscard]] std::size_t get_version() const { return version_; }
  /// Whether partition `lines` that were masked at `version` may contain a secret added since.
  [[nodiscard]] bool is_outdated(std::string_view lines, std::size_t version) const;
  void end_run();

  /// Whether stored rows may contain a known secret; see `operations::propagate_secrets`.
  [[nodiscard]] bool needs_propagation() const { return needs_propagation_; }
  /// The plaintext of the lake secrets that this process has added since the last propagation, by id.
  [[nodiscard]] const std::map<std::uint64_t, std::string>& get_new_lake_secrets() const {
    return new_lake_secrets_;
  }
  void finish_propagation();

 private:
  struct SecretSource {
    storage::SecretSourceRecord record;
    bool is_loaded = false;
  };
  struct RecentSecret {
    std::string value;
    bool has_session_scope = false;
  };

  void regroup_secrets(storage::SessionKey old_representative);
  void record_recent_secret(RecentSecret secret);
  void request_propagation(storage::SessionKey session, std::uint64_t name_hash, SecretSource& source);
  std::vector<adapters::Source> find_sources(const SecretSource& source, std::uint64_t name_hash,
                                             const adapters::Source* current_source);
  void read_secrets(const adapters::Source& source, storage::SessionKey session, std::string_view session_id);

  const Settings& settings_;
  const adapters::SourceLocator& sources_;
  storage::Catalog* catalog_ = nullptr;

  mutable std::shared_mutex mutex_;  // Guards changes to the next four members.
  mask::LakeSecrets lake_secrets_;
  std::unordered_map<storage::SessionKey, mask::SessionSecrets> session_secrets_;  // By representative.
  SessionGroups groups_;
  std::vector<RecentSecret> recent_secrets_;
  std::atomic<std::size_t> version_ = 0;

  // By session, and then by the hash of the partition name.
  std::unordered_map<storage::SessionKey, std::map<std::uint64_t, SecretSource>> sessions_;
  // Hashes of the session secrets for which propagation has been requested.
  std::set<std::uint64_t> requested_hashes_;
  std::map<std::uint64_t, std::string> new_lake_secrets_;
  bool needs_propagation_ = false;
  // By runtime, and then by the hash of the partition name. Valid until `end_run`.
  std::map<std::string, std::map<std::uint64_t, adapters::Source>, std::less<>> listed_sources_;
};

}  // namespace tl::ingest
