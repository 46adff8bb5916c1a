#include "ingest/tombstone_filter.hpp"

namespace tl::ingest {

void TombstoneFilter::set_catalog(storage::Catalog& catalog, std::string_view runtime) {
  catalog_ = &catalog;
  runtime_ = runtime;
  cached_session_ = cached_project_ = "";
  cached_session_tombstone_.reset();
  is_cached_project_forgotten_ = false;
}

std::optional<Key> TombstoneFilter::find_session_tombstone(std::string_view id) {
  if (id == cached_session_) return cached_session_tombstone_;
  cached_session_ = id;
  cached_session_tombstone_.reset();
  if (const std::string_view masked = masker_.mask(id).text.get_view();
      masked != id && catalog_->is_session_forgotten(runtime_, masked)) {
    cached_session_tombstone_ = storage::compute_session_hash(runtime_, masked);
  } else if (catalog_->is_session_forgotten(runtime_, id)) {
    cached_session_tombstone_ = storage::compute_session_hash(runtime_, id);
  }
  return cached_session_tombstone_;
}

bool TombstoneFilter::is_project_forgotten(std::string_view path) {
  if (path == cached_project_) return is_cached_project_forgotten_;
  cached_project_ = path;
  const std::string_view masked = masker_.mask(path).text.get_view();
  is_cached_project_forgotten_ =
      catalog_->is_project_forgotten(path) || (masked != path && catalog_->is_project_forgotten(masked));
  return is_cached_project_forgotten_;
}

}  // namespace tl::ingest
