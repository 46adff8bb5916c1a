#pragma once

#include "config/settings/settings.hpp"
#include "ingest/secrets/propagation.hpp"
#include "ingest/secrets/registry.hpp"
#include "storage/writer.hpp"

namespace tl::operations {

/// Masks the secrets of `registry` in the rows that were stored before they were known. Rewrites only the
/// partitions that change. `writer` must hold its lease, and `registry` must be loaded from its catalog.
///
/// The catalog records the remaining work, so the next writer resumes it after a crash. Returns whether a
/// row changed. The caller must then update the caches, which replaces the segments of the changed
/// partitions.
bool propagate_secrets(storage::Writer& writer, ingest::SecretRegistry& registry, const Settings& settings);

/// Propagates secrets after a command other than ingest has added or replaced rows.
class SecretPropagator {
 public:
  explicit SecretPropagator(const Settings& settings,
                            adapters::HomeEnvironment home = adapters::HomeEnvironment::from_environment())
      : settings_(settings), sources_(std::move(home), settings) {}

  ingest::SecretRegistry& get_registry() { return registry_; }
  void run(storage::Writer& writer);

 private:
  const Settings& settings_;
  const adapters::SourceLocator sources_;
  ingest::SecretRegistry registry_{settings_, sources_};
};

}  // namespace tl::operations
