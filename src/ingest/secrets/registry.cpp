#include "ingest/secrets/registry.hpp"

#include <mutex>
#include <ranges>

#include "ingest/field_masker.hpp"
#include "ingest/pipeline.hpp"
#include "ingest/secrets/prefilter.hpp"
#include "ingest/source_state.hpp"
#include "model/stored_row.hpp"

namespace tl::ingest {

using storage::Catalog;
using storage::SessionKey;

void collect_secrets(const mask::MaskResult& result, std::string_view session,
                     std::vector<FoundSecret>& secrets) {
  for (std::size_t index = 0; index < result.hits.size(); ++index) {
    const mask::MaskHit& hit = result.hits[index];
    if (hit.scope == mask::Scope::none) continue;
    secrets.push_back(
        {std::string(result.values[index]),
         hit.scope == mask::Scope::lake ? mask::LakeSecrets::make_id(hit.get_fingerprint(), hit.length) : 0,
         hit.has_symbols, std::string(session)});
  }
}

SecretRegistry::View::View(const SecretRegistry& registry, SessionKey session) : lock_(registry.mutex_) {
  if (!registry.lake_secrets_.empty()) known_secrets.lake = &registry.lake_secrets_;
  if (const auto entry = registry.session_secrets_.find(registry.groups_.get_representative(session));
      entry != registry.session_secrets_.end())
    known_secrets.session = &entry->second;
}

void SecretRegistry::load(Catalog& catalog) {
  catalog_ = &catalog;
  lake_secrets_ = {};
  sessions_.clear();
  requested_hashes_.clear();
  needs_propagation_ = false;
  catalog.lake_secrets.for_each([&](Key key, const storage::LakeSecretRecord& record) {
    lake_secrets_.add(key.high, record.has_symbols != 0);
    needs_propagation_ |= record.is_propagated == 0;
  });
  catalog.secret_sources.for_each([&](Key key, const storage::SecretSourceRecord& record) {
    sessions_[key.high][key.low] = {record};
    needs_propagation_ |= record.is_propagated == 0;
  });
  groups_ = {};
  catalog.session_parents.for_each([&](Key key, std::uint64_t) { groups_.join(key.high, key.low); });
  for (const SessionKey session : std::vector(std::from_range, std::views::keys(session_secrets_)))
    regroup_secrets(session);
  catalog.unchecked_partitions.for_each(
      [&](Key, std::uint64_t is_unchecked) { needs_propagation_ |= is_unchecked != 0; });
}

// Moves the secrets that are stored under `old_representative` to its current group.
void SecretRegistry::regroup_secrets(SessionKey old_representative) {
  if (groups_.get_representative(old_representative) == old_representative) return;
  const auto node = session_secrets_.extract(old_representative);
  if (node.empty()) return;
  for (const std::string& value : node.mapped().get_values())
    session_secrets_[groups_.get_representative(old_representative)].add(value);
}

void SecretRegistry::add_parent(SessionKey session, SessionKey parent) {
  catalog_->session_parents.put({session, parent}, 0);
  const std::array representatives{groups_.get_representative(session), groups_.get_representative(parent)};
  if (representatives[0] == representatives[1]) return;
  const std::scoped_lock lock(mutex_);
  groups_.join(session, parent);
  for (const SessionKey representative : representatives) regroup_secrets(representative);
  // The secrets of each side are new to the other.
  if (const auto entry = session_secrets_.find(groups_.get_representative(session));
      entry != session_secrets_.end()) {
    for (const std::string& value : entry->second.get_values()) record_recent_secret({value, true});
  }
  for (const SessionKey member : groups_.list_members(session)) {
    if (const auto entry = sessions_.find(member); entry != sessions_.end())
      return request_propagation(member, entry->second.begin()->first, entry->second.begin()->second);
  }
}

void SecretRegistry::record_recent_secret(RecentSecret secret) {
  recent_secrets_.push_back(std::move(secret));
  version_ = recent_secrets_.size();
}

void SecretRegistry::request_propagation(SessionKey session, std::uint64_t name_hash, SecretSource& source) {
  source.record.is_propagated = 0;
  catalog_->secret_sources.put({session, name_hash}, source.record);
  needs_propagation_ = true;
}

void SecretRegistry::add_secret(const FoundSecret& secret, std::string_view runtime,
                                std::string_view partition_name) {
  if (secret.lake_id != 0) {
    if (!secret.is_in_new_row || lake_secrets_.contains(secret.lake_id)) return;
    catalog_->lake_secrets.put(Catalog::expand_to_key(secret.lake_id),
                               {.has_symbols = secret.has_symbols ? 1U : 0U});
    new_lake_secrets_[secret.lake_id] = secret.value;
    needs_propagation_ = true;
    const std::scoped_lock lock(mutex_);
    lake_secrets_.add(secret.lake_id, secret.has_symbols);
    return record_recent_secret({secret.value});
  }
  if (!model::is_conversation(runtime, secret.session)) return;
  const SessionKey session = storage::compute_session_key(runtime, secret.session);
  const auto [source, is_new_source] = sessions_[session].try_emplace(
      hash64(partition_name), storage::SecretSourceRecord::create(runtime, secret.session), true);
  // A value can be in memory before its row is stored, because `load_session` reads a source to its end.
  if (requested_hashes_.insert(hash64(secret.value, session)).second || is_new_source)
    request_propagation(session, source->first, source->second);
  add_session_value(session, secret.value);
}

void SecretRegistry::add_session_value(SessionKey session, std::string_view value) {
  const std::scoped_lock lock(mutex_);
  if (session_secrets_[groups_.get_representative(session)].add(value))
    record_recent_secret({std::string(value), true});
}

std::vector<adapters::Source> SecretRegistry::find_sources(const SecretSource& source,
                                                           std::uint64_t name_hash,
                                                           const adapters::Source* current_source) {
  const std::string_view session = source.record.session.data();
  const auto hash_name = [&](const adapters::Source& candidate) {
    return hash64(get_session_partition_name(candidate, session));
  };
  if (current_source != nullptr && hash_name(*current_source) == name_hash) return {*current_source};
  const auto [listing, is_new] = listed_sources_.try_emplace(source.record.runtime.data());
  if (is_new) {
    for (adapters::Source& candidate : sources_.list_sources(listing->first).sources)
      listing->second[hash64(get_partition_name(candidate.path))] = std::move(candidate);
  }
  if (const auto entry = listing->second.find(name_hash); entry != listing->second.end())
    return {entry->second};
  // The source was moved or deleted, or has many sessions.
  std::vector<adapters::Source> sources;
  for (const auto& [hash, candidate] : listing->second) {
    if (candidate.adapter->should_partition_by_session ||
        (!session.empty() && candidate.path.contains(session)))
      sources.push_back(candidate);
  }
  if (sources.empty() && current_source != nullptr) sources.push_back(*current_source);
  return sources;
}

void SecretRegistry::read_secrets(const adapters::Source& source, SessionKey session,
                                  std::string_view session_id) {
  adapters::ReaderWorkspace workspace;
  mask::Masker masker(settings_.masking);
  const mask::KnownSecrets no_known_secrets;
  std::string current_id;
  bool is_selected = false;
  const auto visit_batch = [&](const model::EventBatch& batch) {
    for (const model::Event& event : batch.events) {
      if (event.session != current_id) {
        current_id = event.session;
        is_selected = storage::compute_session_key(source.adapter->runtime,
                                                   masker.mask(current_id).text.get_view()) == session;
      }
      if (!is_selected) continue;
      const mask::MaskResult result = masker.mask(event.text, SIZE_MAX, {}, event.context, &no_known_secrets);
      for (std::size_t index = 0; index < result.hits.size(); ++index) {
        if (result.hits[index].scope == mask::Scope::session)
          add_session_value(session, result.values[index]);
      }
    }
    return true;
  };
  replay_transcript(source, workspace, visit_batch, {.only_session = session_id});
}

bool SecretRegistry::load_session(SessionKey session, const adapters::Source* current_source) {
  bool is_complete = true;
  for (const SessionKey member : groups_.list_members(session)) {
    const auto entry = sessions_.find(member);
    if (entry == sessions_.end()) continue;
    for (auto& [name_hash, secret_source] : entry->second) {
      if (std::exchange(secret_source.is_loaded, true)) continue;
      try {
        for (const adapters::Source& source : find_sources(secret_source, name_hash, current_source))
          read_secrets(source, member, secret_source.record.session.data());
      } catch (const IoError&) {
        // A later propagation masks the rows that are stored until then.
        secret_source.is_loaded = is_complete = false;
        request_propagation(member, name_hash, secret_source);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): ingest reports a corrupt source.
      }
    }
  }
  return is_complete;
}

bool SecretRegistry::is_outdated(std::string_view lines, std::size_t version) const {
  if (version == recent_secrets_.size()) return false;
  std::vector<std::string_view> values;
  auto truncated_rows = SecretPrefilter::TruncatedRows::ignore;
  for (const RecentSecret& secret : std::span(recent_secrets_).subspan(version)) {
    values.emplace_back(secret.value);
    if (secret.has_session_scope) truncated_rows = SecretPrefilter::TruncatedRows::select;
  }
  return SecretPrefilter(values, truncated_rows).may_change(lines);
}

void SecretRegistry::end_run() {
  recent_secrets_ = std::vector<RecentSecret>();
  version_ = 0;
  listed_sources_.clear();
}

void SecretRegistry::finish_propagation() {
  new_lake_secrets_.clear();
  needs_propagation_ = false;
  end_run();
}

}  // namespace tl::ingest
