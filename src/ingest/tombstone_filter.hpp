#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mask/masker.hpp"
#include "storage/catalog/catalog.hpp"

namespace tl::ingest {

/// Looks up the catalog's tombstones for unmasked session ids and project paths. Checks both the unmasked and
/// the masked form, since a tombstone may be for either. Caches the last result. Use one instance per thread.
class TombstoneFilter {
 public:
  explicit TombstoneFilter(const mask::MaskingConfig& additions) : masker_(additions) {}

  /// Call before any lookup, and again whenever `catalog` may have changed. Clears the cached results.
  void set_catalog(storage::Catalog& catalog, std::string_view runtime);

  /// Returns the session hash of the tombstone for `id`, if there is one.
  std::optional<Key> find_session_tombstone(std::string_view id);
  bool is_project_forgotten(std::string_view path);

 private:
  mask::Masker masker_;
  storage::Catalog* catalog_ = nullptr;
  std::string_view runtime_;
  std::string cached_session_, cached_project_;
  std::optional<Key> cached_session_tombstone_;
  bool is_cached_project_forgotten_ = false;
};

}  // namespace tl::ingest
