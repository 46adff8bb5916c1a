#pragma once

#include <unordered_map>
#include <vector>

#include "storage/catalog/catalog.hpp"

namespace tl::ingest {

/// Disjoint sets of sessions that are related as forks or sub-agents, and therefore share their secrets.
class SessionGroups {
 public:
  /// Returns the member that identifies the group of `session`.
  [[nodiscard]] storage::SessionKey get_representative(storage::SessionKey session) const {
    const auto entry = representatives_.find(session);
    return entry == representatives_.end() ? session : entry->second;
  }

  /// Includes `session`.
  [[nodiscard]] std::vector<storage::SessionKey> list_members(storage::SessionKey session) const {
    const auto entry = members_.find(get_representative(session));
    return entry == members_.end() ? std::vector{session} : entry->second;
  }

  void join(storage::SessionKey session, storage::SessionKey other_session) {
    storage::SessionKey kept = get_representative(session);
    storage::SessionKey removed = get_representative(other_session);
    if (kept == removed) return;
    for (const storage::SessionKey key : {kept, removed}) members_.try_emplace(key, 1, key);
    if (members_[kept].size() < members_[removed].size()) std::swap(kept, removed);
    for (const storage::SessionKey member : members_[removed]) representatives_[member] = kept;
    members_[kept].append_range(members_[removed]);
    members_.erase(removed);
  }

 private:
  std::unordered_map<storage::SessionKey, storage::SessionKey> representatives_;
  std::unordered_map<storage::SessionKey, std::vector<storage::SessionKey>> members_;  // By representative.
};

}  // namespace tl::ingest
